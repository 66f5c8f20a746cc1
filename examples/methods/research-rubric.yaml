# How good is an agent's open-web research? Nine benchmarks, each marked out of 100 by a model
# that had no part in the work. The method is Strawberry's. Its other three need a login.
#
#   houseguest run research-rubric.yaml
#   houseguest report research-rubric --out report    # report/suites/research holds the CSV and Markdown
#
# To mark a run that another browser wrote in the same Markdown format:
#
#   houseguest import run.md --name other-browser
#   houseguest judge other-browser --model claude-opus-5-6
#
# Needs ANTHROPIC_API_KEY. A benchmark may take up to 40 minutes.
name: research-rubric
identity:
  url: https://bench.example/bot   # replace with your own page, which explains the bot and the opt-out
  key: signing-key.pem             # from `houseguest keys new`; or set HOUSEGUEST_SIGNING_KEY
opt_out: [data/opt-out.txt]
tasks:
  - {suite: research}              # or a few: {suite: research, only: [B2, B5]}
agents:
  - {id: sonnet, kind: claude, model: claude-sonnet-5-6, surface: compact}
judge: {model: claude-opus-5-6}
repeats: 1                         # with two or more, the mean has an interval
