version: v2
modules:
  - path: proto
  # What the store holds. It is not an API, but what one release stores, every later one must read.
  - path: internal/proto
lint:
  use:
    - STANDARD
    - COMMENTS
  # Hadoop's clients fix the form of these, such as which enums have a zero.
  ignore:
    - internal/proto/hadoop
breaking:
  use:
    - FILE
