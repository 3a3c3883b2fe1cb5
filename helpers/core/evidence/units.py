"""What the words and signs around a number mean.

The languages are English, German, French, Spanish, Portuguese, Italian, Dutch, Russian, Chinese, Japanese and Korean.
"""

from decimal import Decimal
from functools import cache
from itertools import product
from typing import NamedTuple


class Unit(NamedTuple):
    kind: str  # "seconds", "bytes", or a currency's code
    size: Decimal = Decimal(1)

    @property
    def is_money(self) -> bool:
        return self.kind.isupper()


_PREFIXES = {
    "1": [""],
    "1e-6": ["micro", "micros", "mikro", "микро", "微"],
    "1e-3": ["milli", "mili", "milí", "milis", "милли", "毫", "ミリ", "밀리"],
    "1e-2": ["centi", "centí", "zenti", "санти", "厘"],
    "1e3": ["kilo", "kiló", "quilo", "quilô", "chilo", "кило", "千"],
    "1e6": ["mega", "méga", "мега", "兆"],
    "1e9": ["giga", "гига", "吉"],
    "1e12": ["tera", "téra", "тера", "太"],
}
# The names that take those prefixes.
_METRIC = {
    "seconds": "second seconds seconde secondes seconden secondo secondi sekunde sekunden segundo segundos"
    " секунда секунды секунд 秒 秒钟 초",
    "bytes": "byte bytes octet octets байт байта 字节 バイト 바이트",
    "grams": "gram grams gramm gramme grammes grammo grammi grama gramas gramo gramos грамм грамма 克 グラム 그램",
    "metres": "meter meters metre metres mètre mètres metro metros metri метр метра метров 米 미터",
    "litres": "liter liters litre litres litro litros litri литр литра литров 升 리터",
}
# Every other spelling, under its kind and size.
_OTHERS = {
    "seconds": {
        "1e-6": "us μs",
        "1e-3": "ms msec millis",
        "1": "s sec secs",
        "60": "m min mins minute minutes minuten minuut minuto minutos minuti минута минуты минут 分 分钟 분",
        "3600": "h hr hrs hour hours stunde stunden heure heures hora horas ora ore uur час часа часов 小时 時間 시간",
        "86400": "d day days tag tage jour jours día días dia dias giorno giorni dag dagen день дня дней 天 日 일",
        "604800": "w wk wks week weeks woche wochen semaine semaines semana semanas settimana settimane weken"
        " неделя недели недель 周 週間 주",
    },
    "months": {
        "1": "m mo mth mths month months monat monate mois mes meses mês mese mesi maand maanden месяц месяца месяцев"
        " 个月 か月 개월",
        "12": "y yr yrs year years jahr jahre an ans año años ano anos anno anni jaar год года лет 年 년",
    },
    "bytes": {"1": "b", "1e3": "kb kib", "1e6": "mb mib", "1e9": "gb gib", "1e12": "tb tib"},
    "grams": {"1e-6": "μg mcg", "1e-3": "mg", "1": "g", "1e3": "kg"},
    "metres": {
        "1e-3": "mm",
        "1e-2": "cm",
        "1": "m",
        "1e3": "km 公里",
        "1609.344": "mi mile miles meile meilen milla millas milha milhas miglio miglia mijl миля мили миль"
        " 英里 マイル 마일",
    },
    "litres": {"1e-3": "ml", "1": "l"},
    "celsius": {"1": "°c 摄氏度"},
    "fahrenheit": {"1": "°f 华氏度"},
    "percent": {
        "1": "% pct percent percentage prozent procent percento процент процента процентов",
        "1e-2": "bp bps basis basispunt basispunten",
    },
}
_CODES = """AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF
CHF CLP CNH CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HTG
HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK
MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD
SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV
WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG"""
_SIGNS = {
    "$": "USD AUD BBD BMD BND BRL BSD BZD CAD FJD GYD HKD JMD KYD LRD MXN NAD NZD SBD SGD SRD TTD TWD XCD",
    **{"US$": "USD", "A$": "AUD", "R$": "BRL", "CA$": "CAD", "HK$": "HKD", "MX$": "MXN", "NZ$": "NZD", "NT$": "TWD"},
    **{"EC$": "XCD", "¥": "CNY JPY", "CN¥": "CNY", "€": "EUR", "£": "GBP", "₪": "ILS", "₹": "INR", "₩": "KRW"},
    **{"₱": "PHP", "₫": "VND"},
}
_CURRENCY_NAMES = {"dollar": "$", "euro": "€", "pound": "£", "yen": "¥", "yuan": "¥", "rupee": "₹"}
_POWERS = {
    3: "k thousand tausend mille mil mila duizend тысяча тысячи тысяч тыс 천",
    4: "万 만",
    6: "m mm mn mi mio mln million millions millionen millón millones milhão milhões milione milioni miljoen"
    " миллион миллиона миллионов млн",
    8: "亿 億 억",
    9: "b bn bi md mld mrd billion milliard milliards milliarde milliarden bilhão bilhões miliardo miliardi miljard"
    " миллиард миллиарда миллиардов млрд",
    12: "t tn tri bio bln trillion billions billionen billón billones trilhão trilhões biljoen"
    " триллион триллиона триллионов трлн 万亿 兆 조",
}
_MONTH_NAMES = """january jan januar januari janvier janv enero ene janeiro gennaio gen января янв
february feb februar februari février févr febrero fevereiro fev febbraio февраля февр
march mar märz mars marzo março maart mrt марта мар
april apr avril avr abril abr aprile апреля апр
may mai mayo maio maggio mag mei мая
june jun juni juin junio junho giugno giu июня июн
july jul juli juillet juil julio julho luglio lug июля июл
august aug augustus août agosto ago августа авг
september sep sept septembre septiembre setembro settembre set сентября сент
october oct oktober okt octobre octubre outubro out ottobre ott октября окт
november nov novembre noviembre novembro ноября нояб
december dec dezember dezembro dez décembre déc diciembre dicembre dic декабря дек"""

# Each code and sign with the currencies that it may mean: "$" is any dollar, "CA$" only one.
CURRENCIES = {code: {Unit(code)} for code in _CODES.split()}
CURRENCIES |= {sign: set(map(Unit, codes.split())) for sign, codes in _SIGNS.items()}
SCALES = {word: Decimal(10) ** power for power, words in _POWERS.items() for word in words.split()}
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.splitlines(), 1) for name in names.split()}


@cache
def units() -> dict[str, set[Unit]]:
    """Return each spelling, in lower case, with the units that it may mean: "m" is metres or minutes."""
    table: dict[str, set[Unit]] = {}
    for (kind, names), (size, prefixes) in product(_METRIC.items(), _PREFIXES.items()):
        for prefix, name in product(prefixes, names.split()):
            table[prefix + name] = {Unit(kind, Decimal(size))}
    for kind, sizes in _OTHERS.items():
        for size, names in sizes.items():
            for name in names.split():
                table.setdefault(name, set()).add(Unit(kind, Decimal(size)))
    for name, sign in _CURRENCY_NAMES.items():
        table[name] = table[f"{name}s"] = CURRENCIES[sign]
    return table
