version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - nilerr
    - revive
    - unconvert
  settings:
    errcheck:
      # Closing what was only read cannot lose data.
      exclude-functions:
        - (github.com/lancebeam/lancebeam/internal/store.File).Close
        - (*github.com/lancebeam/lancebeam/internal/lancefile/reader.File).Close
        - (*os.File).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    depguard:
      rules:
        beam-stays-on-top:
          files: ["!**/cmd/**", "!**/pipelines/**", "!**/transforms/**", "!**/internal/cli/**", "!**/internal/runner/**", "!**/internal/stages/**", "!**/examples/**", "!**/integration/**"]
          deny:
            - pkg: github.com/apache/beam
              desc: only transforms, pipelines and the commands know Beam
            - pkg: github.com/lancebeam/lancebeam/transforms
              desc: imports point down
            - pkg: github.com/lancebeam/lancebeam/pipelines
              desc: imports point down
        transforms-below-pipelines:
          files: ["**/transforms/**", "**/internal/stages/**", "!$test"]
          deny:
            - pkg: github.com/lancebeam/lancebeam/pipelines
              desc: imports point down
        lanceio-at-the-bottom:
          files: ["**/lanceio/**", "**/internal/lancefile/**", "**/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal
            - github.com/lancebeam/lancebeam/lanceio
          deny:
            - pkg: github.com/lancebeam/lancebeam
              desc: lanceio knows nothing of indexes, splits or jobs
formatters:
  enable:
    - gofmt
