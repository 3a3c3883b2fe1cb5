"""What a form's controls show: a ticked or empty box, the chosen entry of a list, or typed words."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

_ON = ("1", "true", "on", "checked")
# Letters that a symbol font draws as boxes or signs.
_FONTS = {
    "wingdings": dict(zip("þýx¨opqrüûà", "☒☒☒☐☐☐☐☐✓✗→", strict=True)),
    "wingdings 2": dict(zip("QRST£*PO", "☒☒☒☒☐☐✓✗", strict=True)),
    "symbol": dict(zip("£³±´°m", "≤≥±×°μ", strict=True)),
}


def box(is_ticked: object) -> str:
    return "☒" if is_ticked else "☐"


def drawn(text: str, font: str) -> str:
    """Return text as a font draws it. Word saves a symbol as its letter's code plus 0xF000."""
    signs = _FONTS.get(font.lower(), {})
    return "".join(signs.get(chr(ord(one) - 0xF000) if "\uf000" < one <= "\uf0ff" else one, one) for one in text)


def _symbol(code: int, font: str) -> str:
    """Return a symbol, or the mark of an undecoded character, which gets it reported."""
    return re.sub("[\0-\x1f\ud800-\uf8ff]", "\ufffd", drawn(chr(code | 0xF000 if code < 256 else code), font))


def _attribute(element: Any, name: str, default: str = "") -> str:
    """Return an attribute in any namespace."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), default)


def _setting(control: Any, *names: str) -> str:
    """Return the first of a Word control's settings that is there. One with no value is on."""
    found = [setting for name in names for setting in control.iterfind(f"{{*}}{name}")]
    return _attribute(found[0], "val", "1") if found else "0"


def word_controls(root: Any) -> Iterator[tuple[Any, str]]:
    """Each element of a Word file that should be text, and that text."""
    for fonts in root.iterfind(".//{*}r/{*}rPr/{*}rFonts"):
        if (font := _attribute(fonts, "ascii")).lower() in _FONTS:
            yield from ((node, drawn(node.text or "", font)) for node in fonts.iterfind("../../{*}t"))
    for symbol in root.iter("{*}sym"):
        if code := _attribute(symbol, "char"):
            yield symbol, _symbol(int(code, 16), _attribute(symbol, "font"))
    for control in root.iterfind(".//{*}sdtPr/{*}checkbox"):
        for content in control.findall("../../{*}sdtContent"):
            if not re.search("[☐☑☒].", "".join(content.itertext()).strip()):  # or else it says so itself
                yield _glyph(content), box(_setting(control, "checked") in _ON)
    for control in root.iterfind(".//{*}ffData/*"):
        entries = [_attribute(entry, "val") for entry in control.iterfind("{*}listEntry")]
        chosen = _setting(control, "checked", "result", "default")
        if control.tag.endswith("checkBox") or entries:
            field = control.getparent().getparent()
            field.addprevious(shown := field.makeelement("shown"))  # within the field it would be an instruction
            yield shown, "".join(entries[int(chosen) :][:1]) if entries else box(chosen in _ON)


def _glyph(content: Any) -> Any:
    """Return the element that draws a content control's box, which is added if there is none."""
    found = next(content.iter("{*}t", "{*}sym"), None)
    if found is None or len(found.text or "") > 1:
        run = content.makeelement(content.tag.replace("sdtContent", "r"))
        run.append(found := run.makeelement("shown"))
        next(content.iter("{*}p"), content).insert(0, run)
    return found


def odt_controls(root: Any) -> Iterator[tuple[Any, str]]:
    """Each element of an OpenDocument file that should be text, and that text."""
    controls = {_attribute(control, "id"): control for control in root.iterfind(".//{*}form//*")}
    for place in root.iter("{*}control"):
        control = controls.get(_attribute(place, "control"), place)
        if control.tag.endswith(("}checkbox", "}radio")):
            state = _attribute(control, "current-state") or _attribute(control, "current-selected")
            yield place, f"{box(state in _ON)} {_attribute(control, 'label')} "
        elif chosen := [option for option in control if _attribute(option, "current-selected") in _ON]:
            yield place, ", ".join(_attribute(option, "label") for option in chosen)
        elif typed := _attribute(control, "current-value"):
            yield place, typed
    for field in root.iter("{*}fieldmark"):  # a box that came from Word
        if _attribute(field, "type").endswith("FORMCHECKBOX"):
            settings = {_attribute(setting, "name"): _attribute(setting, "value") for setting in field}
            yield field, box(settings.get("Checkbox_Checked") in _ON)


def write_rtf_controls(data: bytes) -> bytes:
    """Write what each field of an RTF file shows before it, and its Wingdings letters as signs."""
    text = data.decode("latin-1")
    for number, font in re.findall(r"\{\\f(\d+)(?:[^;{}]|\{[^{}]*}){,200}?(Wingdings(?: 2)?)[;{]", text):
        choice = rf"\\f{number}(?!\d)(?:\\(?!u-?\d|f\d)[a-z]+-?\d*|\s)*+"  # the font, then any size or style
        letter = r"(?:\\u-\d+ ?)?(\\'[\da-f]{2}|[^\\{}])(?=\s*[\\}])"
        text = re.sub(f"({choice}){letter}", partial(_rtf_letter, font), text)
    return re.sub(r"(?s)\{\s*\\field\b(?:(?!\\field\b|\\fldrslt).)*+", _rtf_field, text).encode("latin-1")


def _rtf_letter(font: str, found: re.Match[str]) -> str:
    letter = chr(int(found[2][2:], 16)) if len(found[2]) > 1 else found[2]
    return found[0] if drawn(letter, font) == letter else found[1] + _rtf(drawn(letter, font))


def _rtf_field(found: re.Match[str]) -> str:
    field = found[0]
    results = re.findall(r"\\ffres(?!25)(\d+)", field) + re.findall(r"\\ffdefres(\d+)", field)  # 25 is "the default"
    chosen = int(results[0]) if results else 0
    if symbol := re.search(r'SYMBOL (\d{1,4}) [^"]*"([^"]+)"', field):
        return _rtf(_symbol(int(symbol[1]), symbol[2])) + field
    entries = re.findall(r"\\ffl\b ?([^{}]*)", field)
    return (_rtf(box(chosen)) if "FORMCHECKBOX" in field else "".join(entries[chosen:][:1])) + field


def _rtf(sign: str) -> str:
    return f"{{\\uc0\\u{ord(sign)} }}"
