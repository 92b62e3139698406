"""Memory notes and prompts for `recall.py`, written and labelled by a model (model-labelled).

Thresholds are tuned on the even-numbered prompts of each list; the odd-numbered ones are reported.
"""

_MEMORIES = """
webhook-retries | Stripe webhooks are retried, so the handler must be idempotent | Duplicate charges came from handling the same event twice. Store the event id in processed_events before fulfilling an order.
postgres-pool | PgBouncer in transaction mode breaks prepared statements | asyncpg raises DuplicatePreparedStatementError behind PgBouncer. Set statement_cache_size=0 on the connection pool.
commit-style | Commit messages are imperative and have no emoji | Ada wants a short subject and a body that says why. Never amend a commit that was pushed.
flaky-playwright | Playwright checkout tests are flaky in CI because of animations | The cart drawer slides in and the click misses. Turn on reducedMotion in the browser context instead of adding sleeps.
docker-arm | Docker images built on Apple Silicon crash on the server with exec format error | The server is amd64. Build with buildx and --platform linux/amd64 before pushing to the registry.
timezones | Store timestamps in UTC and convert to the customer's timezone on display | The daily invoice report skipped an hour at the daylight saving switch. Naive datetimes are banned.
pnpm-only | The monorepo uses pnpm workspaces, never npm or yarn | Running npm install writes a second lockfile and breaks hoisting. Add a dependency with pnpm add --filter.
staging-deploy | Deploys to staging go through Argo CD, not kubectl apply | Argo reverts manual edits within minutes. Bump the image tag in the Helm values and let it sync. Roll back by reverting that commit.
redis-sessions | Users were logged out at random because Redis evicted session keys | The cache and the sessions shared one instance with allkeys-lru. Sessions now have their own with noeviction.
alembic-locks | Alembic migrations that add an index lock the orders table | Create the index concurrently inside an autocommit block, and set a lock timeout first.
"""  # noqa: E501

MEMORIES = {
    f"memory/{name}.md": f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
    for name, description, body in (line.split(" | ") for line in _MEMORIES.strip().split("\n"))
}

_RELATED = """
webhook-retries: a customer was charged twice, I think the Stripe webhook fired again
webhook-retries: add a handler for the invoice.paid webhook from Stripe
webhook-retries: how do we make sure that an order is not fulfilled twice when an event is retried?
webhook-retries: is our payment handler idempotent?
postgres-pool: getting "prepared statement already exists" from asyncpg in production
postgres-pool: I want to put PgBouncer in front of the database, anything to watch for with the pool?
postgres-pool: why do I see DuplicatePreparedStatementError since we moved to pgbouncer
postgres-pool: configure the asyncpg connection pool for the new worker service
commit-style: write a commit message for these changes
commit-style: amend the last commit and push it
commit-style: commit this
commit-style: squash these three commits and give it a good message
flaky-playwright: the checkout e2e test fails about one time in five in CI
flaky-playwright: playwright can't click the button in the cart drawer, should I add a sleep?
flaky-playwright: our browser tests are flaky again
flaky-playwright: write a Playwright test for the new checkout flow with coupons
docker-arm: the container dies right away with exec format error
docker-arm: build the docker image on my macbook and push it to the registry
docker-arm: image works locally but crashes on the server
docker-arm: set up a multi-platform buildx job for the API
timezones: the invoice report is off by one hour for customers in Berlin
timezones: add a created_at timestamp column, which timezone should it be in?
timezones: what happens to the scheduler on daylight saving time?
timezones: convert these dates to local time before they are displayed
pnpm-only: install lodash in the web workspace with npm
pnpm-only: why are there two lockfiles in the monorepo now?
pnpm-only: add zod as a dependency of the api package using pnpm
pnpm-only: should we switch this repo to yarn workspaces?
staging-deploy: deploy this branch to staging
staging-deploy: I changed the replicas with kubectl but it keeps reverting
staging-deploy: roll back staging to yesterday's image
staging-deploy: update the helm values so the new tag goes out
redis-sessions: people complain that they get logged out randomly
redis-sessions: can we cache product pages in the same Redis instance?
redis-sessions: session keys disappear under load
redis-sessions: what eviction policy should the new redis use?
alembic-locks: write a migration that adds an index on orders.customer_id
alembic-locks: the last alembic upgrade hung and blocked all writes to the table
alembic-locks: how do I create an index without locking?
alembic-locks: generate the migration for the new column on the orders table
"""  # noqa: E501

RELATED = [
    (prompt, {f"memory/{name}.md"})
    for name, prompt in (line.split(": ", 1) for line in _RELATED.strip().split("\n"))
]

_UNRELATED = """
yes | ok go ahead | continue | thanks, that works | try again | run the tests | fix the failing test
what does this function do? | undo that | looks good to me | explain this error | make it faster
rename the variable count to total everywhere | add type hints to utils.py
write a regex that matches IPv6 addresses | why does the borrow checker reject this closure?
center this div vertically with flexbox | convert this class component to React hooks
what is the difference between a mutex and a semaphore? | implement binary search on a rotated array
the CMake build cannot find OpenSSL on Windows | translate the README into Spanish
add a --verbose flag to the command line parser | plot the loss curve with matplotlib
segfault in the linked list destructor when the list is empty | write a haiku about autumn
my goroutines leak when the context is cancelled | split this module into smaller files
the Android app freezes when the screen rotates | summarize this paper on protein folding
generate a Makefile for a small C library | how do I reverse a string in Haskell?
the shader renders everything black on older GPUs | remove the unused imports
give me a recipe for sourdough bread | parse this CSV and compute the median salary per department
review my pull request for security problems | is quicksort stable?
the gradient explodes after 200 steps, should I lower the learning rate?
write docstrings for every public method in the client class
the Bluetooth sensor disconnects every few minutes on the ESP32
draft an email to my landlord about the broken heating
refactor the parser so that it reports the line and column of each syntax error
set up ESLint and Prettier with the default rules | what is the capital of Mongolia?
the modal should close when the user presses Escape | add pagination to the GraphQL resolver
compress these log files and delete those older than a month
my LaTeX bibliography shows question marks instead of citations
profile the ray tracer and tell me where the time goes | make the logo a bit bigger on mobile
implement an LRU eviction benchmark in Zig for my blog post | why is my Gradle build so slow?
the audio crackles when the buffer size is under 128 samples | bump the version and update the changelog
write a bash script that renames photos by their EXIF date | explain monads like I am five
the spreadsheet formula returns #REF after I delete a row | add a progress bar to the download loop
can you check whether this proof by induction is correct? | port this Perl script to Python
the player falls through the floor in Unity at low frame rates | what license should I choose?
sort the table by the second column when its header is clicked | handle the null case here too
validate the email field and show a message below the input | mock the HTTP client in this unit test
the server returns 404 for static files after I moved the folder | read the config from environment variables
I have a memory leak in the image decoder, valgrind points at the palette allocation
store the high scores in a JSON file and display the top ten | check the certificate expiry of our domain
I would like to restructure the compiler so that type inference runs before desugaring, because the diagnostics currently mention generated names that nobody wrote, and then update the snapshot files
Traceback (most recent call last): File "train.py", line 88, in main, RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB on device 0
please go through the accessibility audit, add labels to the form controls, fix the colour contrast of the footer links and make sure that the focus order is sensible
warum stürzt das Programm ab, wenn die Liste leer ist? | 帮我写一个快速排序的函数
"""  # noqa: E501

UNRELATED = [prompt for line in _UNRELATED.strip().split("\n") for prompt in line.split(" | ")]
