name: retail-2026-12
identity:
  bot: Houseguest                  # robots.txt token (default)
  url: https://bench.example/bot   # documents the bot and the opt-out; appears in the user agent
  signature_agent: https://bench.example   # default: the origin of url
  key: signing-key.pem             # Ed25519, PKCS#8 PEM; or the file named by HOUSEGUEST_SIGNING_KEY
sites:
  - {url: "https://shop.example", vertical: retail, allow_post: [/api/search], customer: false}
  - {file: ranking.csv, top: 50}   # the top 50 admitted sites of each vertical
opt_out: [opt-out.txt]             # files or URLs, one domain a line
tasks:
  - id: returns
    site: shop.example             # or `verticals: [retail]`, or `roam: true` (once, from a blank page); else every site
    start: /help                   # default: the site's url
    ask: How many days do I have to return an item?
    check: {type: number, min: 30, max: 30}
    reference:                     # optional known-good path, followed by the `reference` agent
      - goto: /help/policies       # a path or a URL
      - click: Returns             # a link or button, by its name
      - wait: 0.5                  # seconds
      - read: "#days"              # CSS selector; its text is the answer
  - {file: WebVoyager_data.jsonl}  # any readable task file
  - {suite: discovery}             # a built-in suite
agents:
  - {id: control, kind: reference}
  - {id: floor, kind: baseline}    # no model: follows links by word overlap, quotes the best sentence
  - {id: sonnet, kind: claude, model: claude-sonnet-5-6, surface: browser}
  - {id: mine, kind: command, command: [python, my_agent.py], files: [my_agent.py]}
  # also the kinds gemini, browser_use, stagehand, skyvern and mcp; any agent may set
  # `engine`: chromium (default), headless-shell or lightpanda
judge: {model: claude-opus-5-6}    # needed only by checks that use a model
budget: {usd: 500}                 # optional; reaching it stops the run, and counts against no agent
repeats: 1
limits: {steps: 30, seconds: 300, usd: null, attempts: 3, outage: 900}   # a task may set its own first three
etiquette: {pause: 10, lease: 30, robots: all, isolation: namespace, allow_private: []}
