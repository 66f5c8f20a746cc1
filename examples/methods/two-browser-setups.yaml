# Does the browser set-up matter? One model, one prompt and one set of limits meet the same tasks
# through two MCP servers, with no model judge. The method is Browz's, without its
# device fingerprints: both set-ups here say who they are, and stop at a wall.
#
#   houseguest agents install playwright agent-browser
#   houseguest run two-browser-setups.yaml
#   houseguest report two-browser-setups --out report
#
# Needs ANTHROPIC_API_KEY. The report gives each group's rate, the blocks, median steps and time,
# and the paired difference between the set-ups.
name: two-browser-setups
identity:
  url: https://bench.example/bot   # replace with your own page, which explains the bot and the opt-out
  key: signing-key.pem             # from `houseguest keys new`; or set HOUSEGUEST_SIGNING_KEY
sites:
  - https://en.wikipedia.org/
  - https://docs.python.org/3/
  - https://arxiv.org/
  - https://www.imdb.com/
  - https://www.ikea.com/us/en/
opt_out: [data/opt-out.txt]
tasks:
  # For the 50 published tasks, name the kit's own tasks.json here. It brings its sites with it.
  - {file: data/lookups.yaml}
agents:
  - {id: playwright-mcp, kind: mcp, preset: playwright, model: claude-sonnet-5-6}
  - {id: agent-browser, kind: mcp, preset: agent-browser, model: claude-sonnet-5-6}
limits: {steps: 30, seconds: 300}
