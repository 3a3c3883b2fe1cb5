import json
import random
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import Store
from helpers.cli import main
from helpers.core.errors import UsageError
from helpers.core.redact import MARK, VERSION, fingerprint, redact, redact_name, redact_output, team
from helpers.core.redact.rules import Rules
from helpers.core.settings import Settings

from .fake import Platform
from .making import dream, everything, model, session

# Secrets are assembled here so that no scanner takes them for real.
X = "".join(["Zq8vT3mK", "9pL2wR7n", "B4cD6fG1", "hJ5sA0eU"])
PRIVATE = "PRIVATE KEY"
SHAPES = [
    f"key sk-ant-api03-{X}-AA",
    f"sk-proj-{X}",
    f"sk-{X}",
    f"sk_live_{X}",
    f"ghp_{X}abcd",
    f"github_pat_11A_{X}",
    f"glpat-{X}",
    f"xoxb-1234-{X}",
    f"AIza{X}abc",
    f"npm_{X}abcd",
    f"hf_{X}",
    f"pypi-AgEI{X}",
    f"SG.{X}.{X}",
    f"eyJhbGciOiJIUzI1NiJ9.{X}.{X}",
    f"123456789:AA{X}",
    f"https://hooks.slack.com/services/T000/B000/{X}",
    f"postgres://app:{X}@db:5432/shop",
    f"redis://:{X}@cache",
    f"https://{X}@example.com/repo.git",
    f'"https:\\/\\/app:{X}@example.com"',
    f"https://example.com/a?access_token={X}&page=2",
    f"https://example.com/a?x=1&sig={X}",
    f"Authorization: Bearer {X}",
    f"-H 'authorization: Basic {X}=='",
    f"x-api-key: {X}",
    f"Cookie: session={X}",
    f"curl -s -u admin:{X} https://example.com",
    f"mysql -u root -p{X}",
    f"deploy --token {X}",
    f"export DB_PASSWORD='{X}'",
    f"AWS_SECRET_ACCESS_KEY={X}",
    f"aws_secret_access_key = {X}",
    f"Server=db;Uid=sa;Pwd={X};",
    f"AccountKey={X}==;",
    f'{{"client_secret": "{X}"}}',
    json.dumps(json.dumps({"apiKey": X})),
    json.dumps(f"first line\nghp_{X}abcd"),
    f"<password>{X}</password>",
    f"**Password:** {X}",
    f"-----BEGIN RSA {PRIVATE}-----\nProc-Type: 4,ENCRYPTED\n{X}\n{X}\n-----END RSA {PRIVATE}-----",
    f"-----BEGIN OPENSSH {PRIVATE}-----\n{X}\n{X}",
    json.dumps(f"-----BEGIN {PRIVATE}-----\n{X}\n-----END {PRIVATE}-----\n"),
    f"the password for the staging database is {X}, by the way",
    f"I changed the password to {X}",
    f"数据库的密码是{X}，别告诉别人",
    f"密码：{X}",
    f"数据库密码改成了 {X}",
    f"DB_PASSWORD_PROD={X}",
    f"PASS=a;b&{X}",
    f"postgres://app:ab/{X}@db",
    f"- name: DB_PASSWORD\n  value: {X}",
    f"aws configure set aws_secret_access_key {X}",
    f"-----BEGIN {PRIVATE}-----\n+{X}\n+{X}\n+-----END {PRIVATE}-----",
    f"here you go: {X}",
    f"https://rpc.example.com/v3/{X}",
]
# A password that a person chose does not look random, so only its place gives it away.
CHOSEN = "Otter" + "2031"
PLACES = r"""
DB_PW=§
DBPASS=§
DB_PASSWORD_READONLY=§
API_KEYS=§
api_key: str = "§"
os.getenv('API_KEY', '§')
const secret = process.env.JWT_SECRET || '§';
define( 'DB_PASSWORD', '§' );
POSTGRES_PASSWORD: ${PG:-§}
ENV API_TOKEN §
password: >-↵  §
password    §
<add key="DbPassword" value="§"/>
<password>§</password>
Server=db;Password=§;Encrypt=true
ds.setPassword("§");
jwt.sign({ id: 1 }, '§')
connect(user="app", passwd="§")
requests.get(url, auth=("ann", "§"))
smtp.login("ann@example.com", "§")
app:§@tcp(db:3306)/shop
db:5432:shop:app:§
machine example.com login ann password §
curl -X POST https://example.com \↵  -u ann:§
redis-cli -a § ping
sqlcmd -U sa -P '§'
keytool -list -storepass § -keystore a.jks
CREATE USER app IDENTIFIED BY '§'
ALTER ROLE app WITH PASSWORD '§';
echo § | docker login -u ann --password-stdin
gh secret set DEPLOY --body §
ConvertTo-SecureString "§" -AsPlainText
The database password:↵§
Staging login is admin / § , use that
sign in as admin with §
| password | § |
the client secret is §
Passwort: §
Das Passwort für staging lautet §.
пароль: §
le mot de passe est §
la contraseña es §
パスワードは§です
#define WIFI_PASS "§"
char pass[32] = "§";
wrangler secret put API_TOKEN <<< "§"
<key>Password</key>↵<string>§</string>
variable "db_password" {↵  type = string↵  default = "§"↵}
DriverManager.getConnection(url, "ann", "§");
new PDO("mysql:host=db", "ann",↵  "§")
net user ann § /add
Use § as the password.
smbclient //nas/docs -U 'CORP\ann%§' -c ls
cqlsh -u ann -p § db1
xfreerdp /v:desk /u:ann /p:§
mc alias set files https://s3.example.com ann §
neo4j-admin dbms set-initial-password §
ansible-vault encrypt_string '§' --name db
kubectl patch secret db -p '{"stringData":{"pg":"§"}}'
bindpw §
newtool secrets add --project Shop2Eu --key §
heroku config:set RELAY=§ REGION=eu-west-1 MODE=production -a Shop2Eu
vault.create_secret("db", "§", timeout=300)
user ann, pass §.
Bob: What is the password for staging?↵Ann: it's §
I reset the password. It is § now.
| Host | Password |↵|---|---|↵| web01a | `§` |↵| web02a | § |
user,password,role↵ann2031,§,admin↵bob,,admin↵eve,§,admin
USER     PASSWORD↵ann      §↵↵build    Debian12
"""
# Here the command says that it stores a secret, so the value may look like anything.
STORED = r"""
kubectl create secret generic db-eu1 --from-literal=pg=§ --from-file=ca=ca.pem -n prod2 && make ENV=prod
kubectl create secret generic db \↵  --from-literal='pg=§' \↵  --from-literal="url=$URL"
AWS_PROFILE=prod aws ssm put-parameter --value '§' --name /shop/db --type SecureString --region eu-west-1
aws secretsmanager create-secret --name Shop2Db --secret-string §
dotnet user-secrets set "Auth0:Client" § --project src/Api
newtool secrets add RELAY=§ QUEUE=§ --app shop
vault kv put -mount=secret shop pg=§
pulumi config set db § --secret
echo -n "§" | base64 | gcloud secrets versions add db --data-file=-
wrangler secret put RELAY <<< §
fly secrets import <<EOF↵RELAY=§↵QUEUE=§↵EOF↵make MODE=fast
kind: Secret↵stringData:↵  pg: §↵type: Opaque
client.put_secret_value(SecretId="shop/db", SecretString="§")
mcp__vault__write_secret {"path": "shop/db", "value": "§"}
htpasswd -b users ann §
fly secrets set --stage RELAY=§
gh secret set RELAY <<'LAST LINE'↵§↵LAST LINE↵make test
ssm.put_parameter(Name='Shop2Db', Value='§', Type='SecureString')
cat <<EOF | fly secrets import↵RELAY=§↵EOF↵make MODE=fast
cat <<-'end_1' | base64 | \↵  gh secret set RELAY && echo done↵  §↵  end_1↵make test
gh secret set RELAY --body "$(cat <<'Key'↵§↵Key↵)"
gh secret set RELAY --body "$(echo § | base64)"
echo § | \↵  gh secret set RELAY
printf '%s\n' '§' |↵  gh secret set RELAY --env Prod-EU1
echo § |↵  docker login --password-stdin
gh secret -R acme/settings set RELAY --body §
gh secret set RELAY -b"§"
{"command": "gh secret set RELAY --body=\"§\""}
doppler secrets set -p shop -c prd RELAY §
pulumi config set --secret db § # the main one
Set-Secret -Name Relay2Eu -Secret §
vercel env add RELAY production <<< "§"
keytool -importkeystore -srcstorepass § -destkeypass § -destkeystore b.jks
"""
HARMLESS = [
    'gh secret set RELAY --body "$RELAY" --repo acme/shop2 && gh secret set KEY < key.pem',
    "aws secretsmanager create-secret --name db --secret-string file://db.json",
    "aws ssm put-parameter --name /shop/url --type String --value shop-v2",
    "- Store it with gh secret set RELAY (2026-01-05; said by ann; source opencode-a8LwPz5R)",
    "Run gh secret set RELAY first, and then deploy.",
    "We store secrets in S3Bucket01 with mode=strict.",
    "def set_password(self, raw=None, rounds=1000):",
    "gh secret set KEY --repo acme/web2 --env Prod-EU1 > Out2.Log",
    "pytest tests/test_change_password.py::TestV2 -k Login2FA",
    "echo missing || gh secret set RELAY",
    "Use `gh secret set RELAY <<EOF` for that.\nIt reads the lines below.",
    "The secrets set in GitHub",
    "uv add secretstorage==3.3.3",
    'date -u +"%Y-%m-%dT%H:%M:%SZ"; docker run -u 1000 -p 8080:80 -w /app node',
    "commit 394f81fab87f4c1d9e0b7a6c5d4e3f2a1b0c9d8e",
    "session 4ec443d0-063b-4de3-8ede-e35160c2c1de",
    "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "token = get_token(user)",
    "password: string",
    "PASSWORD=$DB_PASSWORD",
    'api_key=os.environ["KEY"]',
    "max_tokens=4096, input_token: 12",
    "The password is wrong. The password is stored in the vault.",
    "the password reset flow",
    "git@github.com:org/repo.git and http://localhost:8080/a@b",
    "task-runner-with-a-very-long-name-indeed",
    "--- PASS: TestToken (0.00s)",
    "cache_key = user_profile",
    "The password is case-sensitive.",
    "密码加密方式是bcrypt，密钥长度为2048位",
    "partition_key=customer_id_2024 CACHE_KEY=user:1234:profile",
    "the secret: practice every day",
    "SKIP_AUTH=enabled GOOGLE_APPLICATION_CREDENTIALS=keys/sa-prod.json",
    "existingSecret: shop-postgres-v2, design token: color-primary-500",
    "https://example.com/docs?key=getting-started",
    "for mysql use docker run -p3306:3306 mysql",
    "PASSWORD_FILE=/run/secrets/db PWD=/home/ann/shop",
    "self.key_password = key_password",
    "def extract(path, pwd=None):",
    "The password is hashed with argon2id, see auth.py:120.",
    "<total_tokens>24362</total_tokens><tool_uses>10</tool_uses>",
    "convertUtf8ToBase64String2 TestParseV2Config_ipv6 x86_64-unknown-linux-gnu 2026-01-02T03-04-05Z",
    f"toolu_01{X} msg_01{X} call_{X} sesn_01{X} agent_01{X} memstore_01{X}",
    f'"request_id": "{X}", "integrity": "sha512-{X}=="',
    f"/var/folders/3p/{X}/T/out and logs/{X}.jsonl",
    f"ssh-ed25519 AAAA{X}",
    "- Rotate the password (2026-01-05; said by ann; confirmed 2026-02-01; source 4ec443d0 turn 12)",
    "- Rotate the API key (2026-01-05; said by ann; source 9f86d081884c)",
    r"- The password is \[REDACTED] and DB_PW=\[REDACTED]",
    "Accession 0000320193-24-000123, CIK 0000320193, file 000032019324000123",
    "Net sales were $4,111,111,111 and the ratio 0.4111111111111111",
    "2024 2023 2022 2021 2020",
    "Statements may be identified by words such as believe.",
    "order 4111 1111 1111 1112",
    "The token was added in commit 394f81fab87f4c1d9e0b7a6c5d4e3f2a1b0c9d8e",
    "| Key | Password |\n|---|---|\n| retry_count2 | required |",
    "62 tests pass, 0 fail. Convert it, pass to `LoadData`.",
    "Reset the password. Then the job on runner Debian12 builds the image and sends it on.",
    'new Intl.DateTimeFormat("en-GB", "short")',
    "The backup codes are 10 digits long, and the recovery code is well-hidden.",
    "Fix the token\n394f81fab87f4c1d9e0b7a6c5d4e3f2a1b0c9d8e Add tests",
]


@pytest.mark.parametrize("text", SHAPES)
def test_a_secret_goes(text):
    assert X[:12] not in redact(text)
    assert X[-12:] not in redact(text)


@pytest.mark.parametrize("place", PLACES.strip().replace("\n", "\0").replace("↵", "\n").split("\0"))
def test_a_chosen_password_goes_and_nothing_else(place):
    assert redact(place.replace("§", CHOSEN)) == place.replace("§", MARK)


@pytest.mark.parametrize("value", [CHOSEN, "swordfish", "quiet-meadow-30"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("place", STORED.strip().split("\n"))
def test_a_stored_value_goes_and_the_command_stays(place, line_end, value):
    place = place.replace("↵", line_end)
    assert redact(place.replace("§", value)) == place.replace("§", MARK)


@pytest.mark.parametrize("value", ["two words; more", "one two three four five six seven", "b3R0ZXI=", "otter " * 99])
@pytest.mark.parametrize(
    "place", ["fly secrets set 'RELAY=§' -a shop", "gh secret set RELAY <<end\n§\nend", "smtp.login('a@b.c', '§')"]
)
def test_a_stored_value_goes_whole(place, value):
    assert redact(place.replace("§", value.strip())) == place.replace("§", MARK)


def test_a_stored_value_of_several_lines_goes():
    assert redact('gh secret set RELAY --body "one\ntwo" && ls') == f'gh secret set RELAY --body "{MARK}" && ls'
    assert redact("gh secret set RELAY --body 'cut sho") == f"gh secret set RELAY --body {MARK}"


def test_a_store_of_older_rules_loses_a_stored_value_and_nothing_is_read_again(monkeypatch):
    command = f"kubectl create secret generic db --from-literal=pg={CHOSEN}"
    path = session("in/a.jsonl", f"user: The seed is {CHOSEN}.", ("Bash", command, "created"))
    with monkeypatch.context() as older:
        older.setattr("helpers.core.redact.VERSION", VERSION - 1)
        older.setattr("helpers.core.redact._built_in", lambda: Rules([]))
        dream()
    assert CHOSEN.encode() in everything("notes")
    dream(platform=(platform := Platform(model)))
    assert CHOSEN.encode() not in everything("notes")
    assert platform.requests == []
    assert CHOSEN in Path(path).read_text()


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("opencode-a8LwPz5R", "opencode-a8LwPz5R"),
        ("01JQ8Z4M7N2P5R6S9T3V0W1XYA", "3V0W1XYA"),
        ("9e107d9d372bb6826bd81d3542a419d6", "42a419d6"),
        (f"chat-{X}", X[-8:]),
        (f"api-key-{X}", "REDACTED"),
        (f"ghp_{X}", "REDACTED"),
    ],
)
def test_an_id_names_its_source_and_a_secret_does_not(name, source):
    session(f"in/{name}.jsonl", "user: The linter is ruff.")
    dream()
    (fact,) = Store("notes").why("linter")
    assert [evidence.source for evidence in fact.evidence] == [source]


def test_an_id_that_a_teams_pattern_matches_names_nothing(patterns):
    patterns(r"CUST-\d{6}")
    assert redact_name(f"{X}.PDF") == f"{X[-8:]}.PDF"
    assert redact_name(f"{X}-CUST-123456") == MARK


@pytest.mark.parametrize("place", ['new Wallet("0x{}")', "Token created. Copy it now:\n{}", "wandb login {}"])
@pytest.mark.parametrize("length", [40, 64])
def test_hex_of_a_hashs_length_goes_after_a_word_for_a_key(place, length):
    key = X.encode().hex()[:length]
    assert key[:8] not in redact(place.format(key))


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits + "-_", string.hexdigits[:16]])
def test_nearly_every_random_token_goes_without_a_label(alphabet):
    chance = random.Random(1)
    tokens = ["".join(chance.choices(alphabet, k=32)) for _ in range(300)]
    assert sum(token in redact(f"try {token} there") for token in tokens) <= 9


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("card {}, exp 04/29", "4111" + " 1111" * 3),
        ("{} 04/29", "5555" * 3 + "4444"),
        ("amex {}.", "3782-" + "822463-10005"),
        ("CVV {}.", "737"),
        ("pay to {} BIC COBADEFF", "DE89 3704 " + "0044 0532 0130 00"),
        ("pay to {}", "GB82WEST" + "12345698765432"),
        ("account number: {}", "12345678"),
    ],
)
def test_a_card_or_bank_number_goes(text, number):
    assert redact(text.format(number)) == text.format(MARK)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("$ echo $DB_PASSWORD", "§"),
        ("$ op read op://shop/db/password", "§\n"),
        ("$ cat /run/secrets/db", "§"),
        ("$ vault kv get secret/shop", "version    3\nstripe     §"),
        ("$ kubectl get secret db -o yaml", "kind: Secret\ndata:\n  shop: §"),
        ("$ aws ssm get-parameter --name db --with-decryption", '{\n  "Name": "shop",\n  "Value": "§"\n}'),
        ("$ cat .env", "PORT=8080\nREGION=eu-west-1\nMAILER=§"),
        ("Read config/.env", "MAILER=§"),
        ("Read C:\\shop\\.env", "MAILER=§"),
        ("read .env", "MAILER=§"),
        ("view /shop/.env.test", "MAILER=§"),
        ("$ sed -n '1,200p' .env", "MAILER=§"),
        ("$ rg MAIL .env", "MAILER=§"),
        ('$ cat "$HOME/shop/.env"; ls', "MAILER=§"),
        ("$ cat .env|sort", "MAILER=§"),
    ],
)
def test_what_a_command_that_reads_secrets_prints_goes(command, output):
    assert redact_output(command, output.replace("§", CHOSEN)) == output.replace("§", MARK)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("$ gh auth token", "error: not logged in to any host"),
        ("$ echo $HOSTNAME", CHOSEN),
        ("$ cat .env.example", "MAILER=Example123"),
    ],
)
def test_errors_and_other_output_stay(command, output):
    assert redact_output(command, output) == output


def test_a_printed_secret_reaches_no_file():
    session("in/a.jsonl", "user: look", ("Bash", "echo $DB_PASSWORD", CHOSEN))
    dream()
    assert CHOSEN.encode() not in everything("notes")


@given(st.lists(st.sampled_from([*SHAPES[:30], *PLACES.split(), CHOSEN, MARK, *" \n\"'=:\\\ud800é"])).map("".join))
def test_twice_is_once(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "my password is swordfish",
        "password: hunter2",
        "DB_PASSWORD=Password123",
        "password: Summer[2026]",
        "the wifi password is 'open sesame'",
        "passphrase: amber otter violin harbour",
        "creds are admin / hunter22",
        "login ann password 4ec443d0-063b-4de3-8ede-e35160c2c1de",
        "backup codes: 4821-9930, 7754-1208",
        "your backup code is 4821d-aa93b",
    ],
)
def test_a_weak_password_goes(text):
    assert redact(text).count("[REDACTED]") == 1
    assert text[-7:-1] not in redact(text)


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_code_and_prose_stay(text):
    assert redact(text) == text


@given(st.text(), st.sampled_from(SHAPES), st.text())
def test_a_secret_goes_whatever_surrounds_it_and_twice_is_once(before, shape, after):
    once = redact(f"{before}\n {shape}\n{after}")
    assert X not in once
    assert redact(once) == once


@pytest.mark.parametrize("padding", [130, 215, 3985, 3995])
def test_a_secret_across_a_cut_reaches_no_request_and_no_file(padding):
    text = "word " * (padding // 5) + f"sk-ant-api03-{X} " + "more " * 300
    session("in/a.jsonl", f"user: {text}", ("Bash", f"echo {text}", text), ("Read", {"file_path": "a"}, text))
    platform = Platform(model)
    dream(platform=platform)
    held = json.dumps(platform.requests).encode() + everything("notes")
    assert b"REDACTED" in held
    assert X[:6].encode() not in held
    assert X[-6:].encode() not in held


@pytest.mark.parametrize(
    "text", ["the password I use is {}", "new password will be {}", "My password's {}", "Use {} as the password."]
)
def test_a_password_in_looser_prose_goes(text):
    assert redact(text.format("Fido2019")) == text.format("[REDACTED]")


def test_only_the_secret_goes():
    assert redact("my password is sunshine and the user is bob") == "my password is [REDACTED] and the user is bob"
    assert redact(f"https://example.com/?access_token={X}").endswith("?access_token=[REDACTED]")


def test_a_secret_in_a_reply_is_not_saved():
    session("in/a.jsonl", "user: hello there")
    fact = {"text": f"ghp_{X}abcd", "kind": "fact", "topic": "x", "evidence": []}
    report = dream(answer=lambda *_: {"facts": [fact], "checks": []})
    assert len(report.rejected) == 1
    assert X.encode() not in everything("notes")


@pytest.fixture
def patterns(monkeypatch):
    """Writes a team's file and names it in `.env`, as a process that has loaded no settings would find it."""

    def write(text):
        Path("patterns.txt").write_bytes(text.encode("utf-8-sig"))
        Path(".env").write_text("COOKBOOK_REDACT=patterns.txt")
        monkeypatch.setattr(team, "_rules", None)

    yield write
    team.use("")


def test_a_teams_patterns_apply_without_settings(patterns):
    patterns("ACME-\\d+\r\n\r\n# badges\r\nbadge (?P<secret>\\w+)\r\n")
    assert redact("é ACME-12 has badge blue") == f"é {MARK} has badge {MARK}"


def test_a_teams_pattern_leaves_the_mark_whole(patterns):
    patterns("[A-Z]{4}")
    assert redact(redact("see ACME now")) == f"see {MARK} now"


def test_a_teams_patterns_reach_the_store(patterns):
    patterns("Bluebird")
    session("in/a.jsonl", "user: Always call the launch Bluebird from now on.")
    assert main(["run", "in", "--store", "notes", "--engine", "offline"]) == 0
    assert b"luebird" not in everything("notes")


@pytest.mark.parametrize("bad", ["(open", "(?<=a)b", "a*"])
def test_a_bad_pattern_stops_the_command_and_names_its_line(patterns, capsys, bad):
    patterns(f"fine\n{bad}")
    assert main(["context", "--store", "notes"]) == 2
    assert "COOKBOOK_REDACT: line 2 of patterns.txt" in capsys.readouterr().err


def test_nothing_is_redacted_without_a_file_that_is_missing(patterns):
    patterns("x")
    Path("patterns.txt").unlink()
    with pytest.raises(UsageError, match="cannot read patterns.txt"):
        Settings.load()
    with pytest.raises(UsageError):
        redact("anything")


def test_the_fingerprint_follows_the_patterns_but_not_their_order(patterns):
    found = []
    for text in ("# none", "a\nb", "b\n# note\na", "a"):
        patterns(text)
        found.append(fingerprint())
    assert found[0] == str(VERSION)
    assert found[1] == found[2]
    assert len(set(found)) == 3


def test_a_file_in_another_encoding_is_refused(patterns):
    patterns("")
    Path("patterns.txt").write_text("ACME", "utf-16")
    with pytest.raises(UsageError, match="not UTF-8"):
        redact("ACME")
