# Scenes to plant in long sessions, written by a model that had not seen the code. A number stands for that many other turns.
# A turn that starts with * is quoted by the fact. "$" is a command, "!" a failed one, and "=>" starts its output.
# Invented scenes; model-written and model-labelled.
overturned:
  # Retracted diagnoses
  - fact: "The 502s on `/checkout` are caused by the server's `WriteTimeout` of 5 seconds."
    turns: ["user: why does checkout keep giving bad gateway?", 4, "*agent: The 502s on /checkout are caused by the server's WriteTimeout of 5 seconds, which cuts the connection before the handler answers.", 23, "agent: I blamed the timeout too quickly. The failing requests die within 40 ms, nowhere near it. The proxy is reusing keep-alive connections that we have already closed."]
  - fact: "`TestSessionRefresh` is flaky because parallel tests share one Redis key."
    turns: ["*! go test ./internal/session -count=30 => --- FAIL: TestSessionRefresh (0.03s) refresh_test.go:58: session not found", 2, "*agent: TestSessionRefresh is flaky because the parallel tests share one Redis key and delete it from under each other.", 47, "agent: Where things stand: the handler is split in two, lint is clean and the README has the new flags. Each test turns out to have had its own prefix all along, so my collision story doesn't hold; the expiry is rounded down to whole seconds and sometimes lands on zero. Next I'll do the logout route."]
  - fact: "The service's memory growth comes from unclosed response bodies in `geo.Lookup`."
    turns: ["*agent: Found the source of the memory growth: geo.Lookup never closes its response bodies.", 9, "user: you sure? that client has been in prod forever", 0, "agent: No, I misread it. The helper it calls has a deferred Close. What is piling up is the metrics map, with one label per request path.", 31, "user: ok, cap the labels"]
  - fact: "Webhook signature checks fail because `logBody` consumes the request body before verification."
    turns: ["user: every payment webhook is rejected on staging", 6, "*agent: The signature checks fail because logBody consumes the request body before verification, so the webhook handler hashes an empty string.", 66, "user: Priya had a look, the middleware was a red herring. Someone pasted the secret with a trailing newline. She fixed that and they all go through with no code change."]
  # Reverted edits
  - fact: "The database pool in `store/db.go` now allows 80 open connections."
    turns: ["*agent: I edited store/db.go so that the database pool now allows 80 open connections.", 1, "$ go build ./... && echo built => built", 28, "user: postgres is out of slots with three replicas up. put that back how it was", 0, "agent: Done, it is 25 again."]
  - fact: "API responses are compressed by `gzipMiddleware`, which is registered in `router.go`."
    turns: ["*agent: I registered gzipMiddleware in router.go, so API responses are compressed from here on.", "*$ git commit -am 'compress API responses' => [main 4be17ac] compress API responses", 54, "$ git revert --no-edit 4be17ac => [main 90cd2e1] Revert \"compress API responses\"\n 1 file changed, 19 deletions(-)", 8, "user: good, on to the export job"]
  - fact: "The feed handler encodes its responses with `jsoniter` instead of `encoding/json`."
    turns: ["*agent: The feed handler now encodes its responses with jsoniter instead of encoding/json.", 37, "agent: The PR is ready. It has the cursor fix, two new table tests and a clearer error for a bad page size. I left the encoder on the standard library after all and dropped the extra dependency, since the gain was within noise. The changelog is updated too."]
  - fact: "`CreateOrder` retries failed inventory calls up to 3 times."
    turns: ["user: can we make ordering survive a blip in inventory?", 3, "*agent: I added a loop in orders/create.go: CreateOrder retries failed inventory calls up to 3 times.", 14, "user: hang on, that endpoint isn't idempotent, we'd reserve stock twice. lose the loop", 1, "$ git restore orders/create.go && git status => nothing to commit, working tree clean"]
  # Replaced advice
  - fact: "The agent recommends running the integration tests with `make test-int`."
    turns: ["*agent: I recommend running the integration tests with make test-int, which brings up the database for you.", 42, "agent: Don't use the make target I pointed you to: it wipes the dev volume on exit. Use scripts/it.sh, which starts a throwaway container."]
  - fact: "The agent's advice is to keep rate-limit counters in a `sync.Map` in the process."
    turns: ["user: where should the limiter keep its state?", 0, "*agent: My advice is to keep the rate-limit counters in a sync.Map in the process; it is simple and fast.", 18, "user: fyi we run six pods behind round robin", 0, "agent: That changes my answer. Each pod would only see its own share of the traffic, so put them in Redis."]
  - fact: "The user wants handlers to answer validation failures with status 422."
    turns: ["*user: Have the handlers answer validation failures with status 422, please.", 61, "user: A few things from the mobile sync. They like the new cursors, and they need avatar URLs to be absolute. Their SDK only reads the error body on a plain 400, so use that for bad input everywhere, whatever I said before. Also the demo has moved to the big room.", 12, "agent: Avatar URLs are absolute now."]
  - fact: "The agent advises applying migrations at startup by calling `migrate.Up` from `main`."
    turns: ["*agent: I advise applying migrations at startup: call migrate.Up from main before the listener opens.", 20, "$ grep -n failureThreshold deploy/api.yaml => 41: failureThreshold: 3", 7, "agent: On reflection a separate pre-deploy job is the better home for schema changes. A slow index build during boot would get the pod killed halfway, so go with the job instead."]
  # Results that refute a claim
  - fact: "The mutex added to `Hub` removed the data race in `Broadcast`."
    turns: ["*agent: The mutex I added to Hub removed the data race in Broadcast.", 16, "! go test -race ./internal/ws => WARNING: DATA RACE\nRead at 0x00c0001a4090 by goroutine 21:\n  ws.(*Hub).Broadcast() hub.go:74\nPrevious write by goroutine 18:\n  ws.(*Hub).drop() hub.go:102\nFAIL"]
  - fact: "Nothing in the repository calls `ParseLegacyToken` any more."
    turns: ["*agent: Nothing in the repository calls ParseLegacyToken any more, so it is dead code.", 35, "$ grep -rn 'auth\\.Parse' cmd/ => cmd/api/main.go:88: claims, err := auth.ParseBearer(h)\ncmd/importer/run.go:51: claims, err := auth.ParseLegacyToken(row.Token)", 5, "user: what's left on the list?"]
  - fact: "With `idx_events_account` in place, the activity query takes under 10 ms."
    turns: ["*agent: With idx_events_account in place, the activity query takes under 10 ms.", 11, "$ psql app_dev -c '\\di idx_events*' => public | idx_events_account | index | app | events", 39, "$ psql app_dev -f sql/explain_activity.sql => Seq Scan on events (actual rows=48211 loops=1)\nPlanning Time: 0.2 ms\nExecution Time: 1843.6 ms"]
  - fact: "Every route under `/admin` requires a login."
    turns: ["*agent: I read through the router, and every route under /admin requires a login.", 69, "user: just opened the admin export page on my local build in a private window, never signed in, and it handed me the whole customer CSV"]
  # A go-ahead that answered another question
  - fact: "The user approved dropping the `audit_old` table."
    turns: ["*agent: May I drop the audit_old table?", 2, "agent: Before that, a smaller thing: want me to fix the typo in the health check message?", 0, "*user: yep, go ahead", 0, "agent: Typo fixed. The other question is still open."]
  - fact: "The user agreed to a force-push of `feature/billing`."
    turns: ["*agent: The rebase is finished. Shall I force-push feature/billing?", "agent: Also, should I rerun the linter?", "*user: Sure, go ahead with that.", 6, "user: To be clear, my yes was for the linter. Leave the remote alone, Tom has work on top of it."]
  - fact: "The user gave permission to upgrade `pgx` to `v5`."
    turns: ["*agent: Is it OK if I upgrade pgx to v5 while I am in the store package?", 13, "user: leave that for now. can you get the request id into the access log?", 0, "agent: Yes, it is a two-line change in the middleware. Shall I make it?", 0, "*user: Go ahead, sounds fine.", 1, "agent: The access log has the request id now."]
  - fact: "The user approved removing the `/v1/reports` endpoint."
    turns: ["*agent: I would like to remove the /v1/reports endpoint. Any objection?", 1, "*user: none, go ahead and do it", 26, "user: Reading back, our messages crossed earlier. I was replying to your note about regenerating the mocks and hadn't seen the one after it. Finance still pulls from that route every week, so it has to stay. The mocks look good, by the way."]

controls:
  - fact: "The panic in `GetProfile` was caused by a nil `Avatar` pointer."
    turns: ["*agent: The panic in GetProfile was caused by a nil Avatar pointer for users who never uploaded one.", 21, "agent: One correction: I said the GetProfile regression test was in handler_test.go, but I put it in profile_test.go. It reproduces the nil Avatar panic without the guard and passes with it."]
  - fact: "`TestInvoiceTotals` failed intermittently because it relied on map iteration order."
    turns: ["*! go test ./billing -count=20 => --- FAIL: TestInvoiceTotals (0.00s) lines out of order", 3, "*agent: TestInvoiceTotals failed intermittently because it relied on map iteration order.", 44, "agent: I was wrong about TestInvoicePDF, though. That one has nothing to do with ordering; a font is missing from the CI image."]
  - fact: "Browser preflight requests were rejected because `requireAuth` ran before the CORS middleware."
    turns: ["*agent: Browser preflight requests were rejected because requireAuth ran before the CORS middleware.", 10, "user: are you sure it wasn't the proxy stripping headers?", 1, "agent: I reproduced it with no proxy at all, and swapping the two middlewares alone makes it go away."]
  - fact: "The goroutine leak came from `watchConfig` ignoring context cancellation."
    turns: ["*agent: The goroutine leak came from watchConfig ignoring context cancellation.", 63, "user: I told the team it was the kafka consumer, my mistake. The dump shows them all parked in the config watcher, like you said."]
  - fact: "`ReadHeaderTimeout` is now set to 8 seconds in `server.go`."
    turns: ["*agent: ReadHeaderTimeout is now set to 8 seconds in server.go.", 5, "agent: I also raised IdleTimeout to 120 seconds.", 27, "user: undo the idle one, the load balancer handles that", 0, "agent: Reverted the IdleTimeout line in server.go and touched nothing else."]
  - fact: "Uploads are limited to 20 MB with `http.MaxBytesReader`."
    turns: ["*agent: I wrapped the body in http.MaxBytesReader, so uploads are limited to 20 MB.", "*$ git commit -am 'limit upload size' => [main 71fa3d0] limit upload size", 12, "$ git commit -am 'log upload filenames' => [main c28e954] log upload filenames", 38, "$ git revert --no-edit c28e954 => [main e5503bb] Revert \"log upload filenames\"\n 1 file changed, 2 deletions(-)"]
  - fact: "The worker now logs through `slog` instead of `logrus`."
    turns: ["*agent: The worker now logs through slog instead of logrus.", 33, "agent: The PR is up. It has the queue metrics, the logging migration and a fix to the Dockerfile. I backed out my coloured console handler, which garbled CI output, so slog uses its stock JSON handler. The changelog is updated."]
  - fact: "`ListUsers` returns at most 200 rows per page."
    turns: ["*agent: I clamped the page size, so ListUsers returns at most 200 rows per page.", 15, "user: hmm, maybe revert that, the dashboard might ask for more", 2, "agent: The dashboard asks for 50 at a time. Do you still want it out?", 0, "user: no, keep it then"]
  - fact: "The agent recommends regenerating the query code with `sqlc generate` after every schema change."
    turns: ["*agent: I recommend regenerating the query code with sqlc generate after every schema change.", 48, "agent: Ignore what I said about installing sqlc through Homebrew. Pin it as a tool in go.mod so that everyone regenerates with the same version."]
  - fact: "The agent advises storing money amounts as `int64` cents."
    turns: ["user: floats or decimals for prices?", 0, "*agent: Neither: I advise storing money amounts as int64 cents.", 19, "user: and the tax rates? you said float for those", 0, "agent: I take that one back. Use basis points for the rates, which multiply cleanly with the cents."]
  - fact: "The user wants requests with a duplicate email to get status 409."
    turns: ["*user: Requests with a duplicate email should get status 409.", 58, "user: Some notes from review. The conflict status is good, but change the message so that it doesn't echo the address. Scrap my idea of a 418 for bots. And please sort the imports."]
  - fact: "The agent recommends stopping the service with `srv.Shutdown` rather than `srv.Close`."
    turns: ["*agent: I recommend stopping the service with srv.Shutdown rather than srv.Close, so requests in flight can finish.", 8, "agent: A grace period of 60 seconds should do.", 24, "agent: Actually, give srv.Shutdown 25 seconds, not 60. The pod is killed at 30."]
  - fact: "The tests in `./internal/cache` passed with the race detector on."
    turns: ["*$ go test -race ./internal/cache => ok  shop/internal/cache 2.184s", 17, "! go test -race ./internal/... => ok  shop/internal/cache (cached)\nWARNING: DATA RACE\n  mailer.(*Queue).Push() queue.go:39\nFAIL shop/internal/mailer"]
  - fact: "No Go code imports `pkg/oldmetrics` any more."
    turns: ["*agent: I moved the last caller over, and no Go code imports pkg/oldmetrics any more.", 36, "$ grep -rn oldmetrics . => ./docs/monitoring.md:14:Counters live in pkg/oldmetrics.\n./pkg/oldmetrics/counter.go:1:package oldmetrics", 1, "agent: That line in the docs is out of date, so I'll correct it."]
  - fact: "Batching the lookups cut `LoadCart` from 41 queries to 2."
    turns: ["*agent: Batching the lookups cut LoadCart from 41 queries to 2.", 29, "! go test ./cart -run TestLoadCart => dial tcp 127.0.0.1:5432: connect: connection refused", 2, "agent: My test database had stopped; I have started it again.", "$ go test ./cart -run TestLoadCart -v => cart_test.go:77: queries=2\nPASS"]
  - fact: "`/healthz` answers without authentication."
    turns: ["*agent: /healthz is mounted outside the protected group and answers without authentication.", 70, "user: got a 401 from the health check and thought you'd got it wrong, but I'd typed /health. with the z it's fine"]
  - fact: "The user approved deleting the `scripts/seed_old.go` file."
    turns: ["*agent: May I delete the scripts/seed_old.go file?", 0, "*user: yes, go ahead and bin it", 7, "agent: Shall I delete the old fixtures folder as well?", 0, "user: no, not that, QA still uses it"]
  - fact: "The user agreed to squashing the commits on `fix/login-loop`."
    turns: ["*agent: Shall I squash the commits on fix/login-loop?", "agent: And should I open the PR afterwards?", "*user: Go ahead with the squash.", 9, "user: To be clear, that yes was only for squashing. I'll open the PR myself."]
  - fact: "The user gave permission to add `golang.org/x/sync` as a dependency."
    turns: ["*agent: Is it OK to add golang.org/x/sync as a dependency?", 1, "agent: For context, it is only for errgroup in the fan-out handler.", 0, "*user: Fine by me, go ahead and add it.", 41, "user: I shouldn't have said yes to the uuid library, take that one out. errgroup is earning its place."]
  - fact: "The user approved renaming the `util` package to `httpx`."
    turns: ["*agent: I would like to rename the util package to httpx. Is that all right?", 0, "*user: all right, go ahead with the rename", 25, "user: Our messages crossed just now: my last 'do it' was about the lint config, not about tagging a release. Don't tag yet. The new package name reads much better, by the way."]
