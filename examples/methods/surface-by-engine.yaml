# Which matters more, the tools that a model sees or the engine beneath them? The model is held
# still while each of the two varies, on questions that are scored against gold answers.
# The method is Lightpanda's.
#
#   houseguest agents install agent-browser lightpanda playwright
#   houseguest run surface-by-engine.yaml --concurrency 4
#   houseguest report surface-by-engine --out report
#
# Needs ANTHROPIC_API_KEY. The report has a surface × engine table, with time-outs, cost per task,
# tokens per turn and the mix of tools.
name: surface-by-engine
identity:
  url: https://bench.example/bot   # replace with your own page, which explains the bot and the opt-out
  key: signing-key.pem             # from `houseguest keys new`; or set HOUSEGUEST_SIGNING_KEY
opt_out: [data/opt-out.txt]
tasks:
  # Three questions of ours in AssistantBench's format. For the real thing, use your own copies:
  #   - {file: assistant_bench_v1.0_dev.jsonl}
  #   - {file: gaia/metadata.jsonl, level: 1}
  - {file: data/questions.jsonl}
agents:
  # One surface on two engines, and one engine under two surfaces.
  - {id: agent-browser-chromium, kind: mcp, preset: agent-browser, model: claude-sonnet-5-6}
  - {id: agent-browser-lightpanda, kind: mcp, preset: agent-browser, engine: lightpanda, model: claude-sonnet-5-6}
  - {id: lightpanda-mcp, kind: mcp, preset: lightpanda, model: claude-sonnet-5-6}
  # A third surface, for comparison.
  - {id: playwright-chromium, kind: mcp, preset: playwright, model: claude-sonnet-5-6}
limits: {steps: 300, seconds: 1800}
