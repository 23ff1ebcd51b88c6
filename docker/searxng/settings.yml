# SearXNG as Lagotto's back end. Whatever is not named here keeps SearXNG's default.
use_default_settings: true

server:
  limiter: false # it takes any program for a bot
  image_proxy: false

search:
  formats: [html, json]

outgoing:
  request_timeout: 3.0 # SearXNG waits this long for its slowest engine

# Several independent indexes, so that a search outlives a block by any one of them.
engines:
  - { name: bing, disabled: false }
  - { name: brave, disabled: false }
  - { name: duckduckgo, disabled: false }
  - { name: google, disabled: false }
  - { name: mojeek, disabled: false }
  - { name: qwant, disabled: false }
  - { name: startpage, disabled: false }
  - { name: yahoo, disabled: false }
  - { name: bing news, disabled: false }
  - { name: duckduckgo news, disabled: false }
  - { name: bing images, disabled: false }
  - { name: duckduckgo images, disabled: false }
  - { name: wikidata, disabled: true } # slow, and every search would wait for it
