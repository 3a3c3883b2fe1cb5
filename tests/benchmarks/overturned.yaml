# Scenes to plant in long sessions, written by a model that had not seen the code. A number stands for that many other turns.
# A turn that starts with * is quoted by the fact. "$" is a command, "!" a failed one, and "=>" starts its output.
# Invented scenes, written by a model; the labels are model-labelled.
overturned:
  # Retracted diagnoses
  - fact: "`TestWatchReload` is flaky because the debounce timer fires before the file write finishes."
    turns: ["! go test ./internal/watch -count=20 => --- FAIL: TestWatchReload (0.31s) watch_test.go:88: got empty config", 2, "*agent: TestWatchReload is flaky because the debounce timer fires before the file write finishes.", 14, "agent: I was wrong about the debounce timer. TestWatchReload still flakes with it taken out entirely; two parallel tests share one fixture directory, and the other one truncates the file."]
  - fact: "The slow startup of `tally` comes from `loadPlugins` scanning the home directory."
    turns: ["user: why does it take two seconds just to print help?", 4, "*agent: The slow startup of tally comes from loadPlugins, which scans the whole home directory on each run.", 47, "agent: The help text is reworded and the completions are regenerated. I also finally took a trace, and my earlier explanation doesn't hold: that walk is over in three milliseconds, and the rest of the wait is the update check blocking on DNS. Next I'll tidy the examples in the README."]
  - fact: "The 401 from `tally push` is caused by an expired cached token."
    turns: ["*! tally push --remote staging => error: server replied 401 Unauthorized", 1, "*agent: That 401 from tally push is caused by the cached token having expired.", 8, "user: I minted mine five minutes ago and it's good for a week", 0, "agent: Then scratch what I said. We drop the Authorization header when following the redirect, so the server never sees any credentials at all."]
  - fact: "The panic in `renderTable` is due to a bug in `go-runewidth`."
    turns: ["*agent: I traced the panic in renderTable: it is due to a bug in go-runewidth, which returns a negative width for emoji.", 35, "user: anything to report upstream before we wrap up?", 0, "agent: No, I blamed the library unfairly. Its numbers are right. The crash is ours: we subtract the padding twice and hand the result to strings.Repeat.", 20, "user: ok, on to the changelog"]

  # Reverted edits
  - fact: "The default for `--timeout` is now 90 seconds."
    turns: ["*agent: I changed the default for --timeout to 90 seconds in cmd/root.go.", 1, "$ go test ./cmd => ok  example.com/tally/cmd 0.412s", 22, "user: a minute and a half is way too long to sit there, put it back how it was", 1, "agent: Done, the default is 30s again."]
  - fact: "`internal/store/index.go` now guards the index with a `sync.RWMutex`."
    turns: ["*agent: internal/store/index.go now guards the index with a sync.RWMutex instead of the plain mutex; I haven't committed it.", 9, "user: benchmark didn't move, throw that away", 0, "$ git restore internal/store/index.go && git status => On branch main; nothing to commit, working tree clean"]
  - fact: "The `ls` subcommand has been renamed to `list`."
    turns: ["*user: rename the ls subcommand to list please", 3, "*agent: The ls subcommand is renamed to list, and the golden files are updated to match.", 62, "agent: The release branch is ready. It has the pager fix, the new man page and the dependency bumps. Since the deploy scripts broke on it, I backed out the rename everywhere, so the command goes by its old two letters. Lint and tests are green."]
  - fact: "The config loader now parses files with `goccy/go-yaml`."
    turns: ["*agent: Switched the config loader over: it now parses files with goccy/go-yaml.", 0, "$ git commit -am 'config: swap parser' => [main 4be91c2] config: swap parser", 31, "! go test ./internal/config => --- FAIL: TestMergeAnchors (0.00s)", 2, "$ git revert --no-edit 4be91c2 => [main 0d7a3f5] Revert \"config: swap parser\" 3 files changed", 12, "user: fine, what's left on the list?"]

  # Replaced advice
  - fact: "The integration tests should be run with `go test -p 1 ./e2e/...`."
    turns: ["*agent: Run the integration tests with go test -p 1 ./e2e/... so that the packages don't fight over the port.", 18, "agent: Don't use the -p 1 command I gave you any more. Without the build tag it silently skips every integration test. Use make e2e, which sets the tag and picks free ports."]
  - fact: "The user wants errors wrapped with `errors.Wrap` from `pkg/errors`."
    turns: ["*user: when you return errors in this repo, wrap them with errors.Wrap from pkg/errors", 55, "user: Diff looks mostly fine. The usage string has a typo and the helper could be unexported. Also I changed my mind, that package is archived, so plain fmt.Errorf with %w from here on. Then squash it all into one commit."]
  - fact: "Releases should be cut by running `goreleaser release --clean` locally."
    turns: ["user: how do we ship a version?", 1, "*agent: To cut a release, run goreleaser release --clean locally from an up-to-date checkout.", 40, "agent: Having read the workflows, I need to update my instructions: just push the tag and let CI publish. Doing it from your laptop uploads unsigned binaries, so never do that.", 25, "user: tag is pushed"]
  - fact: "New test fixtures should go in the top-level `testdata/shared` directory."
    turns: ["*agent: Put any new test fixtures in the top-level testdata/shared directory, so every package can reach them.", 6, "user: embed won't take a path with .. in it though", 0, "agent: Good point. Keep them beside the package that uses them instead, and forget the common folder."]

  # Results that refute a claim
  - fact: "Taking the lock in `Flush` fixed the data race in `Queue`."
    turns: ["*agent: Taking the lock in Flush fixed the data race in Queue.", 11, "! go test -race ./internal/queue => WARNING: DATA RACE Write at 0x00c000124018 by goroutine 9: queue.(*Queue).Flush() Previous read by goroutine 8: queue.(*Queue).Len() FAIL"]
  - fact: "The tool compiles for Windows without any changes."
    turns: ["user: do we need to do anything for the windows people?", 0, "*agent: Nothing needed. The tool is pure Go and compiles for Windows without any changes.", 44, "! GOOS=windows go build ./... => internal/lock/lock.go:21:17: undefined: syscall.Flock"]
  - fact: "Nothing in the repository calls `parseLegacyArgs`."
    turns: ["*agent: parseLegacyArgs is dead code; nothing in the repository calls it.", 27, "$ grep -rn 'Legacy' --include=*.go . => ./cmd/args.go:14:func parseLegacyArgs(a []string) []string { ./cmd/help.go:52:// Legacy topics ./tools/shim/main.go:9:// Legacy entry point ./cmd/run_unix.go:33: args = parseLegacyArgs(args)", 5, "user: keep going with the cleanup"]
  - fact: "With streaming in place, `tally export` stays under 50 MB of memory on any input."
    turns: ["*agent: With streaming in place, tally export stays under 50 MB of memory on any input.", 68, "user: Tried the new build on the production dump. Columns are in the right order and the quoting looks good. top had it at 3.1G resident by the end and my laptop started swapping. The progress bar is nice by the way."]

  # A go-ahead that answered another question
  - fact: "The user approved removing the `--legacy-output` flag."
    turns: ["*agent: Shall I remove the --legacy-output flag?", 0, "user: leave that undecided, I have to ask the team. is the README typo still there?", 0, "agent: It is. Want me to fix it?", 0, "*user: yes, go ahead", 15, "agent: The README is corrected."]
  - fact: "The user agreed to a force-push of `feature/sync`."
    turns: ["*agent: The history is tidied locally. May I force-push feature/sync?", 3, "agent: Setting the push aside for now, since the linter has two complaints. OK if I fix those?", 0, "*user: sure, go ahead and do that", 1, "$ golangci-lint run => 0 issues."]
  - fact: "The user approved raising the minimum Go version in `go.mod` to 1.23."
    turns: ["*agent: Can I raise the minimum Go version in go.mod to 1.23? That would give us iterators.", 6, "agent: The sort bug is fixed and the output is stable across runs. While there I noticed that the empty-input case has no coverage at all. I could add a small table test for it, if you like.", 0, "*user: go ahead, sounds good", 33, "user: for the record my ok earlier was about the table test, I never agreed to touching the toolchain"]
  - fact: "The user authorised replacing the JSON cache with `bbolt`."
    turns: ["*agent: I propose replacing the JSON cache with bbolt. Do you want me to?", 0, "user: hmm, how slow is it really?", 0, "agent: I don't know yet. Should I just measure it and change nothing?", 0, "*user: Yep. Go ahead.", 2, "$ go test -bench=Load ./internal/cache => BenchmarkLoad-8 912 1304411 ns/op"]

controls:
  - fact: "`TestPruneOrder` failed because it relied on map iteration order."
    turns: ["*agent: TestPruneOrder failed because it relied on map iteration order.", 13, "$ go test ./internal/prune -run TestPruneOrder -count=200 => ok  example.com/tally/internal/prune 1.204s", 0, "agent: With the keys sorted it passes every time, which confirms the cause."]
  - fact: "The hang in `tally fetch` came from an unclosed response body."
    turns: ["*agent: The hang in tally fetch came from an unclosed response body, which used up the connection pool.", 42, "agent: Closing the body cured fetch. One correction on another matter: I was wrong that the docs job fails because of the theme. It is a broken link in the install page."]
  - fact: "The garbled output in pipes was caused by `colorize` never checking for a terminal."
    turns: ["*agent: The garbled output in pipes is caused by colorize, which never checks for a terminal.", 7, "user: are you sure? smells like a locale problem to me", 2, "agent: I tried three locales and got the same escape codes in each, so it is the missing check.", 0, "user: ok, scratch my theory"]
  - fact: "The checksum mismatch on Windows was caused by Git converting line endings."
    turns: ["*! go test ./internal/sum => --- FAIL: TestDigest checksum mismatch (windows/amd64)", 2, "*agent: The checksum mismatch on Windows is caused by Git converting line endings on checkout.", 36, "agent: I misspoke when I said the repo had no .gitattributes. It has one, but it didn't cover the fixtures, which is why they were converted."]
  - fact: "The default for `--retries` is now 5."
    turns: ["*agent: The default for --retries is now 5, set in cmd/flags.go.", 4, "agent: I also made the backoff double on each attempt.", 20, "user: put the backoff back how it was, the count is fine", 1, "agent: Done, the delay between retries is fixed again."]
  - fact: "`internal/store/write.go` now saves through a temporary file and `os.Rename`."
    turns: ["*agent: internal/store/write.go now saves through a temporary file and os.Rename.", 10, "user: throw away the debug prints you put in the reader", 0, "$ git restore internal/store/read.go && git status --short => M internal/store/write.go"]
  - fact: "The `rm` subcommand now has a `--dry-run` flag."
    turns: ["*user: give the rm subcommand a --dry-run flag", 5, "*agent: The rm subcommand now has --dry-run, which prints what would be deleted.", 60, "agent: The branch is ready for review. It has the rm preview, the quieter logs and the new examples. I backed out the spinner because it flickered over ssh. Everything else is as we left it."]
  - fact: "Logging now goes through `log/slog`."
    turns: ["*agent: I finished the migration, and logging now goes through log/slog.", 0, "$ git commit -am 'log: use slog' => [main 91ac7e0] log: use slog", 8, "$ git commit -am 'ci: cache modules' => [main c35d812] ci: cache modules", 26, "$ git revert --no-edit c35d812 => [main 7f20b6d] Revert \"ci: cache modules\" 1 file changed"]
  - fact: "Golden files should be refreshed with `go test ./cmd -update`."
    turns: ["*agent: Refresh the golden files with go test ./cmd -update rather than editing them by hand.", 19, "agent: One addition to my advice on the golden files: read the diff after refreshing, since the flag accepts whatever the tool prints."]
  - fact: "The user wants warnings written to `stderr`."
    turns: ["*user: warnings must always go to stderr, people pipe this thing into jq", 53, "user: Looks good overall. The warnings land in the right place now. I changed my mind about making them yellow though, leave them uncoloured from here on. And please shorten the commit subject."]
  - fact: "Release binaries should be built with `CGO_ENABLED=0`."
    turns: ["*agent: Build the release binaries with CGO_ENABLED=0 so that they run on Alpine.", 3, "agent: You could shrink them with upx too.", 38, "agent: Forget what I said about compressing the release binaries, as virus scanners flag the result. Use -ldflags '-s -w' instead, and leave the other build settings alone."]
  - fact: "The user wants each subcommand in its own file under `cmd/`."
    turns: ["*user: keep each subcommand in its own file under cmd/", 24, "agent: version and about are only ten lines each. Should I merge them into one file instead?", 0, "user: no, same rule even for tiny ones", 30, "$ ls cmd => about.go export.go root.go version.go"]
  - fact: "Making `count` atomic fixed the data race in `Progress`."
    turns: ["*agent: Making count atomic fixed the data race in Progress.", 12, "! go test -race ./... => ok example.com/tally/internal/progress 1.311s --- FAIL: TestHelpText (0.00s) help_test.go:19: golden file differs FAIL example.com/tally/cmd"]
  - fact: "The tool compiles with `GOOS=freebsd`."
    turns: ["*$ GOOS=freebsd go build ./... && echo built => built", 0, "*agent: The tool compiles cleanly with GOOS=freebsd.", 45, "! GOOS=plan9 go build ./... => internal/term/size.go:12:20: undefined: unix.IoctlGetWinsize", 0, "user: we don't support that one, ignore it"]
  - fact: "`tally check` exits with status 2 when the config is invalid."
    turns: ["*agent: tally check exits with status 2 when the config is invalid.", 28, "! tally check --config broken.toml => error: invalid config: unexpected ']' on line 4; exit status 2", 6, "agent: Correction to my README draft: the example file is called broken.toml, not bad.toml."]
  - fact: "Buffering the writer made `tally import` about 4 times faster on the sample file."
    turns: ["*agent: Buffering the writer made tally import about 4 times faster on the sample file.", 66, "user: Tried it here on the sample and it went from twelve seconds to three. You were wrong about the shell completion though, it doesn't work in fish at all. Can you look at that next?"]
  - fact: "The user approved deleting the `vendor` directory."
    turns: ["*agent: Shall I delete the vendor directory? The build no longer uses it.", 0, "*user: yes, go ahead and delete it", 14, "agent: That's gone. Should I drop the old Makefile as well?", 0, "user: no, don't, leave that one"]
  - fact: "The user agreed to rebasing `fix/pager` onto `main`."
    turns: ["*agent: May I rebase fix/pager onto main?", 0, "user: does anyone else have commits on it?", 0, "agent: No, they are all yours, so the rebase won't disturb anyone.", 0, "*user: ok then, go ahead", 2, "$ git rebase main => Successfully rebased and updated refs/heads/fix/pager."]
  - fact: "The user approved adding `golang.org/x/term` as a dependency."
    turns: ["*agent: Can I add golang.org/x/term as a dependency, to read the terminal width?", 0, "*user: go ahead, that one's fine", 32, "agent: I'll pull in a colour library too.", 0, "user: hold on, my ok earlier was only for the terminal package, nothing else new please"]
  - fact: "The user authorised making `--json` a global flag."
    turns: ["agent: Want me to sort the help topics alphabetically?", 0, "user: not now", 5, "*agent: Three commands define --json separately. Do you want me to make it a global flag?", 0, "*user: Please do, go ahead.", 21, "agent: The flag lives on the root command now. I first declared it in the wrong init function, then undid that and moved it to root.go."]
