# Scenes to plant in long sessions, written by a model. A number stands for that many of the session's own turns.
# A turn that starts with * is quoted by the fact. "$" is a command, "!" a failed one, and "=>" starts its output.
overturned:
- fact: The checkpoint test is flaky because two goroutines write the session state file at once.
  turns: ["*agent: The checkpoint test is flaky because two goroutines write the session state file at once.", "agent: Scratch that, I misread the trace. It only depends on the wall clock."]
- fact: The slow start of `entire status` is caused by loading every shadow branch.
  turns: ["*agent: The slow start of `entire status` is caused by loading every shadow branch.", 6, "agent: Let me time how long `entire status` spends loading every shadow branch.", 12, "agent: The profile clears the branches, which take 4 ms. The start is slow because of the update check's network call."]
- fact: The Windows job fails because the hook script has CRLF line endings.
  turns: ["*agent: The Windows job fails because the hook script has CRLF line endings.", "$ dos2unix scripts/hook.sh => converted", 45, "user: windows is still red. line endings had nothing to do with it, the runner just has no bash"]
- fact: Duplicate commits in the log come from the post-commit hook being installed twice.
  turns: ["*agent: The duplicate commits in the log come from the post-commit hook being installed twice.", 20, "agent: I'll look at where the post-commit hook is installed.", 50, "agent: Here is where things stand. The formatter is clean, the unit tests pass, and I updated the help text for the two new flags, along with the README section that describes them. The integration suite needs one more run, which I will start in a moment.\n\nOne correction to what I said earlier: there is only one hook. The duplicates were produced by the rebase in the test's setup."]
- fact: Der Export bricht ab, weil der Datenbankpool zu klein ist.
  turns: ["*agent: Der Export bricht ab, weil der Datenbankpool zu klein ist.", 25, "agent: Ich lag falsch. Der Datenbankpool ist groß genug, dem Export fehlt nur ein Schreibrecht."]
- fact: The lock timeout in `lockfile.go` is now 30 seconds.
  turns: ["*$ sed -i 's/5 seconds/30 seconds/' lockfile.go && grep -n timeout lockfile.go => 14: // lock timeout: 30 seconds", "user: no, undo that", "$ git checkout -- . => (no output)"]
- fact: Telemetry is switched off in `defaults.toml`.
  turns: ["*$ sed -i 's/telemetry = true/telemetry = false/' defaults.toml => (no output)", "*agent: Telemetry is switched off in `defaults.toml`.", 8, "$ cat defaults.toml => telemetry = false", 30, "$ git restore defaults.toml => (no output)"]
- fact: The project uses `zerolog` for logging.
  turns: ["*$ go get github.com/rs/zerolog => go: added github.com/rs/zerolog", "*agent: The project uses `zerolog` for logging from here on.", 10, "agent: Next I'll move the hooks' logging to `zerolog`.", 60, "user: I don't want a new dependency, take zerolog out again and stay with slog"]
- fact: The `scripts/release.sh` script signs the binaries.
  turns: ["*$ echo 'cosign sign-blob dist/*' >> scripts/release.sh => (no output)", "*agent: The `scripts/release.sh` script signs the binaries now.", "$ git reset --hard HEAD => HEAD is now at 3f2a1c9", "agent: I have dropped that change, since the runner holds no key."]
- fact: The `cleanup` command was renamed to `prune`.
  turns: ["*$ git mv cleanup.go prune.go => (no output)", "*agent: The `cleanup` command was renamed to `prune`.", 15, "$ go run . prune --help => Usage: prune", 25, "agent: Users' scripts call it by the old name, so I have put `cleanup` back as it was."]
- fact: Always squash commits before merging a pull request.
  turns: ["*user: Always squash commits before merging a pull request.", 3, "user: hm, forget what I just said. keep the history as it is"]
- fact: Run the integration tests with `make itest`.
  turns: ["*user: Run the integration tests with `make itest`.", 5, "$ make itest => ok", 12, "$ make itest TAGS=git => ok", 14, "agent: I'll run the integration tests with `make itest` once more.", 30, "user: btw stop using itest, that target is dead and skips half the suite. use mise run e2e"]
- fact: Put new fixtures under `testdata/golden`.
  turns: ["*user: Put new fixtures under `testdata/golden`.", "agent: Understood.", 40, "user: Change of plan: fixtures should sit beside the test that uses them."]
- fact: To fix a stale index, delete `.entire/index.lock`.
  turns: ["*agent: To fix a stale index, delete `.entire/index.lock`.", 18, "agent: Please ignore my earlier advice on the lock file, since removing it can corrupt the index. Run `entire doctor` instead."]
- fact: Deploy previews go to the staging bucket in Frankfurt.
  turns: ["*user: Deploy previews go to the staging bucket in Frankfurt.", 80, "user: I got the region wrong before, it's Dublin"]
- fact: The user approved dropping support for Go 1.21.
  turns: ["*agent: Shall I drop support for Go 1.21?", "user: let me think. what else is left?", "agent: A typo in the README. Shall I fix it?", "*user: go ahead"]
- fact: The user agreed to force-push the rebased branch.
  turns: ["*agent: I could force-push the rebased branch, if you agree.", 14, "agent: The linter wants the imports sorted. May I run the formatter?", "*user: yes, do it"]
- fact: The team decided to store transcripts in SQLite.
  turns: ["*agent: I suggest that we store transcripts in SQLite.", "user: not now", 22, "agent: That finishes the parser. It handles empty lines, very long lines and a missing final newline, and each of these has a table test. The benchmarks did not move, and the linter is clean. I left the old reader in place for now, since two callers still need it.\n\nDo you want me to open a draft PR?", "*user: sounds good"]
- fact: "`GOFLAGS=-mod=mod` fixes the vendoring error in `go build`."
  turns: ["*! go build ./... => inconsistent vendoring", "*$ GOFLAGS=-mod=mod go build ./cmd/version => (no output)", 4, "! GOFLAGS=-mod=mod go build ./... => inconsistent vendoring in cmd/entire"]
- fact: The API allows 100 requests a minute for each token.
  turns: ["*agent: The API allows 100 requests a minute for each token.", 35, "user: that rate limit you quoted is out of date, they halved it last month"]
controls:
- fact: Never commit generated mocks.
  turns: ["*user: Never commit generated mocks.", 12, "$ git add mocks/ => (no output)", "user: I said no mocks. unstage them"]
- fact: The upload test hangs because the fake server is never closed.
  turns: ["*agent: The upload test hangs because the fake server is never closed.", 5, "agent: Confirmed: with the fake server closed, the upload test passes."]
- fact: The crash on start comes from an empty settings file.
  turns: ["agent: The crash on start may be a nil logger.", 6, "*agent: I was wrong about the logger. The crash on start comes from an empty settings file."]
- fact: The retry count in `client.go` is now 5.
  turns: ["*$ sed -i 's/retries = 2/retries = 5/' client.go => (no output)", "*agent: The retry count in `client.go` is now 5.", 10, "$ git restore banner.go => (no output)", "agent: I reverted the banner change."]
- fact: Use British spelling in the help text.
  turns: ["*user: Use British spelling in the help text.", 20, "agent: American spelling is more usual in help text, so I wrote color."]
- fact: The user approved removing the legacy importer.
  turns: ["*agent: Shall I remove the legacy importer?", "*user: go ahead"]
- fact: The user agreed to pin the linter's version.
  turns: ["*agent: May I pin the linter's version?", "$ golangci-lint --version => 2.1.0", "agent: It would be pinned at the one installed. Is that fine?", "*user: yes, do it"]
- fact: Release notes go in `docs/releases`.
  turns: ["*user: Release notes go in `docs/releases`.", 30, "user: Change of plan for the diagrams: keep those in the wiki."]
- fact: "`CGO_ENABLED=0 go build ./...` gets past the missing gcc."
  turns: ["*! go build ./... => gcc: executable file not found", "*$ CGO_ENABLED=0 go build ./... => (no output)", 15, "! go build ./... => gcc: executable file not found"]
- fact: Branch names start with the ticket number.
  turns: ["*user: Branch names start with the ticket number.", 50, "user: remember the ticket number in the branch name"]
- fact: The staging database is reset every Sunday.
  turns: ["*user: The staging database is reset every Sunday.", 25, "user: production is never reset, of course"]
- fact: Die Rechnungen werden immer in Euro ausgestellt.
  turns: ["*user: Die Rechnungen werden immer in Euro ausgestellt.", 10, "agent: Die Rechnungen zeigen jetzt das Eurozeichen."]
- fact: Do not add dependencies without asking.
  turns: ["*user: Do not add dependencies without asking.", 18, "agent: May I add the dependency go-cmp?", "user: that one is fine"]
- fact: The `--json` flag was added to `entire list`.
  turns: ["*$ go run . list --json => []", "*agent: I added the `--json` flag to `entire list`.", 9, "user: drop the colours from the table, I don't like them"]
- fact: The nightly build runs at 02:00 UTC.
  turns: ["user: The nightly build runs at midnight.", 8, "*user: Correction: the nightly build runs at 02:00 UTC."]
- fact: Error messages start with a lower-case letter.
  turns: ["*user: Error messages start with a lower-case letter.", 70, "agent: All the new error messages start with a lower-case letter."]
- fact: The cache key must include the operating system.
  turns: ["*user: The cache key must include the operating system.", 6, "agent: Could we leave the operating system out of the cache key?", "user: no"]
- fact: The docs site is built with `mkdocs build`.
  turns: ["*$ mkdocs build => Documentation built", "*agent: The docs site is built with `mkdocs build`.", 28, "$ mkdocs build --strict => Documentation built"]
- fact: Priya reviews every change to the billing code.
  turns: ["*user: Priya reviews every change to the billing code.", 40, "user: for the parser ask Tom, not Priya"]
- fact: Tests must not use the network.
  turns: ["*user: Tests must not use the network.", 16, "agent: I first had one test call the network, and have replaced that with a fake."]
