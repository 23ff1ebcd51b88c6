# SearXNG as Lagotto's back end. Whatever is not named here keeps SearXNG's default.
use_default_settings:
  engines:
    # Every search waits for its slowest engine, so only those that are reported to answer programs stay.
    # Google, Startpage, Mojeek and Qwant block them. Bing's web search gives unrelated hits when a query
    # names no market, and DuckDuckGo and Yahoo serve the same index.
    keep_only:
      - brave
      - duckduckgo
      - google cse
      - yahoo
      - wikipedia
      - bing news
      - duckduckgo news
      - bing images
      - duckduckgo images

server:
  limiter: false # it takes any program for a bot
  image_proxy: false

search:
  formats: [html, json]

outgoing:
  request_timeout: 3.0 # SearXNG waits this long for its slowest engine, or less if Lagotto has less time

# Those of the above that SearXNG does not turn on by itself, in some versions or in all.
engines:
  - { name: duckduckgo, disabled: false }
  - { name: yahoo, disabled: false }
  - { name: bing news, disabled: false }
  - { name: duckduckgo news, disabled: false }
  - { name: bing images, disabled: false }
  - { name: duckduckgo images, disabled: false }
