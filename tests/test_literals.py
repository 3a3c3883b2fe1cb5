import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.core.evidence.literals import literal_faults, states_date
from helpers.core.types import Passage

DAY = "2026-03-04T10:00:00"
MARKDOWN = """Results for the 13 weeks ended June 30 (€ in millions, except per share)

| Item | 2024 | 2023 |
|---|---|---|
| Revenue | 66,608 | 62,286 |
| Net loss | (55) | (80) |
| Debt | 300 | 120 |
| Per share | 1.25 | 1.10 |
"""
PDF = """Six Months Ended December 31,
($ in millions) 2022 2021
Interest expense $ (138) $ (79)
Additions to property, net of $48 of non-cash capital
expenditures (582) (649)
Effective tax rate 11.6 % 22.3 %
Interest expense increased by $59
million, or by 75%, driven by rates. Headcount was 4,100.
"""


def faults(fact, source, quote=None, speaker="person"):
    return literal_faults(fact, [(Passage(speaker, source, DAY, name="ann"), quote or source)])


@pytest.mark.parametrize(
    ("source", "fact"),
    [
        ("The fee is $59,000,000.", "The fee is $59 million."),
        ("The fee is $59 million.", "The fee is USD 59,000,000."),
        ("The fee is $1,249,000,000.", "The fee is $1.2bn."),
        ("The fee is 500 euros.", "The fee is €500."),
        ("Die Gebühr beträgt 1.200,50 €.", "The fee is €1,200.50."),
        ("Die Gebühr beträgt 1.200 €.", "The fee is €1200."),
        ("Der Umsatz war 5,3 Mio. €.", "Revenue was €5.3 million."),
        ("Le prix est de 1 200,50 €.", "The price is €1,200.50."),
        ("预算是3万元,保留三个副本", "The budget is 30,000, with 3 replicas."),
        ("The fee is ₹12,34,567.", "The fee is INR 1,234,567."),
        ("Лимит 5 гигабайт.", "The limit is 5,000 MB."),
        ("The timeout is 30s.", "The timeout is 30 seconds."),
        ("The timeout is 120000 ms.", "The timeout is 2 minutes."),
        ("TIMEOUT = 30_000", "The timeout is 30,000 ms."),
        ("Wait 5m.", "Wait 5 minutes."),
        ("Keep 10k rows.", "Keep 10,000 rows."),
        ("Notice is thirty (30) days.", "There is a 30-day notice."),
        ("Retry twenty-five times.", "Retry 25 times."),
        ("Retry 3 times.", "Retry three times."),
        ("Lint and test it.", "There are two steps."),
        ("It costs $5 to $7 million.", "It costs at least $5 million."),
        ("It takes 5-10 minutes.", "It takes up to 10 minutes."),
        ("The margin was 23.94%.", "The margin was 23.9 percent."),
        ("There are 1,187 tests.", "There are about 1,200 tests."),
        ("The offset is −5 hours.", "The offset is -5 hours."),
        ("- 5 workers", "There are 5 workers."),
        ("Use lunarharm v0.4.1.", "Use lunarharm 0.4.1."),
        ("Open ports 80,443,8080.", "Port 443 is open."),
        ("We moved today.", "We moved in March 2026."),
        ("Please use pnpm for installs.", "Always use pnpm for installs."),
        ("It runs on postgres.", "It runs on PostgreSQL, from GitHub."),
        ("I approve the payments.", "Ann approves the payments."),
    ],
)
def test_the_same_value_in_another_spelling_passes(source, fact):
    assert faults(fact, source) == []


@pytest.mark.parametrize(
    ("source", "fact", "reason"),
    [
        ("The timeout is 30s.", "The timeout is 30 minutes.", "30 minutes has another sign, scale or unit"),
        ("The timeout is 30s.", "The timeout is 1 minute.", "1 minute is not in"),
        ("Warte 30 Sekunden.", "Warte 30 Minuten.", "30 Minuten has another"),
        ("等待30秒后重试", "等待30分钟后重试", "30分钟 has another"),
        ("The dose is 5 mg.", "The dose is 5 g.", "5 g has another"),
        ("The cap is 10 MB.", "The cap is 10 GB.", "10 GB has another"),
        ("The cap is €500.", "The cap is $500.", "$500 has another"),
        ("The cap is CA$500.", "The cap is 500 USD.", "500 USD has another"),
        ("The cap is $460.", "The cap is $500.", "$500 is not in"),
        ("The fee is $59 million.", "The fee is $59.", "$59 has another"),
        ("The fee is $59.", "The fee is $59 million.", "$59 million has another"),
        ("The fee is $1,260 million.", "The fee is $1.2 billion.", "$1.2 billion is not in"),
        ("In December it was 5%.", "It was -5%.", "-5% has another"),
        ("The offset is -5 hours.", "The offset is 5 hours.", "5 hours has another"),
        ("It listens on port 8443.", "It listens on port 2026.", "2026 is not in"),
        ("It listens on port 8443.", "It listens on port 8400.", "8400 is not in"),
        ("Use Python 3.10.", "Use Python 3.1.", "3.1"),
        ("Use lunarharm 0.4.1.", "Use lunarharm 0.4.2.", "0.4.2 is not in"),
        ("Use lunarharm 0.4.1.", "Use lunarharm 4.1.", "4.1 is not in"),
        ("Der Umsatz war 5,3 Mrd. €.", "Revenue was €5.3 million.", "€5.3 million has another"),
        ("Espere 500 milissegundos.", "Wait 500 seconds.", "500 seconds has another"),
        ("The fee is SEK 500.", "The fee is NOK 500.", "NOK 500 has another"),
        ("The audit is on 2026-05-04.", "The audit is on 2026-04-05.", "the date is 2026-05-04"),
        ("The audit is on May 4.", "The audit is on May 14.", "14 is not in"),
        ("The audit is soon.", "The audit is on 2026-02-30.", "not a date"),
    ],
)
def test_another_value_is_a_fault(source, fact, reason):
    assert reason in "".join(faults(fact, source))


def test_a_number_must_be_in_the_quoted_sentence():
    source = "The staging pool has 5 connections. The production pool has 200 connections."
    assert faults("The staging pool has 200 connections.", source, "The staging pool") == [
        "200 is not in the quoted sentence or row; quote the one that gives it"
    ]


def test_a_number_that_is_a_name_may_be_in_another_sentence():
    source = "PR #12 moves us to Node 20 and utf-8 in 2027, with lib 1.2.3. The build is faster."
    assert faults("With Node 20, utf-8 and 1.2.3 (#12), the 2027 build is faster.", source, "build is faster") == []


@pytest.mark.parametrize(
    ("table", "quote", "fact"),
    [
        (MARKDOWN, "Revenue", "Revenue for the 13 weeks ended June 30, 2024 was €66,608 million (2023: €62,286m)."),
        (MARKDOWN, "Revenue", "Q2 FY2024 revenue was €66.6 billion."),
        (MARKDOWN, "Net loss", "The net loss was €55 million."),
        (MARKDOWN, "Net loss", "The result was -€55 million."),
        (MARKDOWN, "Per share", "Earnings were €1.25 a share."),
        (PDF, "Interest expense $ (138)", "Interest expense was $(138) million to December 31, 2022."),
        (PDF, "Additions to property", "Additions were $582 million."),
        (PDF, "Effective tax rate", "The tax rate fell from 22.3% to 11.6%."),
        (PDF, "driven by rates", "Interest rose $59 million, or 75%."),
    ],
)
def test_a_row_is_read_with_its_headings(table, quote, fact):
    assert faults(fact, table, quote, "document") == []


@pytest.mark.parametrize(
    ("table", "quote", "fact"),
    [
        (MARKDOWN, "Revenue", "Revenue was €66,608bn."),
        (MARKDOWN, "Revenue", "Revenue was $66,608 million."),
        (MARKDOWN, "Revenue", "Revenue was €66.7 billion."),
        (MARKDOWN, "Revenue", "Revenue was 300."),
        (MARKDOWN, "Debt", "Debt was 66,608."),
        (MARKDOWN, "Debt", "Debt was 300 in 2021."),
        (PDF, "Effective tax rate", "The tax was $138 million."),
        (PDF, "Effective tax rate", "The tax was $11.6 million."),
        (PDF, "driven by rates", "Interest rose by 4,100."),
    ],
)
def test_another_row_scale_or_currency_is_a_fault(table, quote, fact):
    assert len(faults(fact, table, quote, "document")) == 1


SESSION = """$ cd /srv/app && tool add "left pad" --save \\
  --force-with-lease
wrote src/tests/test_pad.py, calling loadConfig(path)
It worked."""


@pytest.mark.parametrize(
    "code",
    [
        "`tool add <name>`",
        "`tool add <name> --save`",
        "`tool add 'left pad' --save --force-with-lease`",
        "`tool add ... --force-with-lease`",
        "`src/tests/test_<name>.py`",
        "`src/**/*.py`",
        "`loadConfig()`",
        "test_pad.py and loadConfig",
    ],
)
def test_an_identifier_may_be_anywhere_in_the_passage(code):
    assert faults(f"Use {code}.", SESSION, "It worked") == []


@pytest.mark.parametrize(
    "code", ["`tool remove <name>`", "`tool add <name> --global`", "`tool ad`", "--force", "test_pod.py", "saveConfig"]
)
def test_another_identifier_is_a_fault(code):
    assert faults(f"Use {code}.", SESSION, "It worked") == [f"`{code.strip('`')}` is not in the cited passages"]


@pytest.mark.parametrize(
    "spelling",
    [
        "2021-09-15T08:00",
        "September 15, 2021",
        "Sept. 15th 2021",
        "the 15th day of September, 2021",
        "15. September 2021",
        "15 de septiembre de 2021",
        "15.09.2021",
        "9/15/21",
        "15-Sep-2021",
        "2021年9月15日",
        "Year ended September 15,\n2022 2021",
    ],
)
def test_a_date_is_stated_in_any_spelling(spelling):
    assert states_date("2021-09-15", [Passage("document", f"Dated {spelling}.")])


@pytest.mark.parametrize("text", ["September 15, 2020, not 2021", "15 of 2021 in September", "Next.js", "yesterday"])
def test_a_date_is_not_pieced_together(text):
    assert not states_date("2021-09-15", [Passage("person", text, DAY)])


def test_a_resolved_date_is_no_fault():
    passage = Passage("person", "Wir sind gestern umgezogen.", DAY)
    fact = "Am 2026-03-04 hieß es, der Umzug war am 2026-03-03."
    assert literal_faults(fact, [(passage, "umgezogen")]) == []


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"0159.,-$€%()` \n|<>*万", "m", " million", " to ", "Jan ", "ten", "é"])).map("".join))
def test_a_source_supports_a_copy_of_itself(text):
    assert faults(f"It is {text}", f"It is {text}") == []
