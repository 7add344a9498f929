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
            - pkg: github.com/lancebeam/lancebeam/internal/stages
              desc: imports point down
            - pkg: github.com/lancebeam/lancebeam/internal/runner
              desc: imports point down
        goroutines-recover:
          files: ["!**/internal/panics/**", "!$test"]
          deny:
            - pkg: golang.org/x/sync/errgroup
              desc: a panic there ends the process, so use internal/panics
        commands-on-top:
          files: ["!**/cmd/**", "!**/internal/cli/**"]
          deny:
            - pkg: github.com/lancebeam/lancebeam/internal/cli
              desc: imports point down
        transforms-below-pipelines:
          files: ["**/transforms/**", "**/internal/stages/**", "!$test"]
          deny:
            - pkg: github.com/lancebeam/lancebeam/pipelines
              desc: imports point down
        files:
          files:
            - "**/internal/lancefile/**"
            - "**/internal/store/**"
            - "**/internal/pb/**"
            - "**/internal/half/**"
            - "**/internal/keys/**"
            - "**/internal/recycle/**"
            - "**/internal/rowset/**"
            - "**/internal/suggest/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/lancefile
            - github.com/lancebeam/lancebeam/internal/panics
            - github.com/lancebeam/lancebeam/internal/pb
            - github.com/lancebeam/lancebeam/internal/recycle
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/suggest
          deny:
            - pkg: github.com/lancebeam/lancebeam
              desc: files and stores know nothing of tables
        tables:
          files:
            - "**/lanceio/**"
            - "**/internal/lance/**"
            - "**/internal/manifest/**"
            - "**/internal/conflict/**"
            - "**/internal/rowids/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/conflict
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/manifest
            - github.com/lancebeam/lancebeam/internal/panics
            - github.com/lancebeam/lancebeam/internal/pb
            - github.com/lancebeam/lancebeam/internal/rowids
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/suggest
            - github.com/lancebeam/lancebeam/internal/version
          deny:
            - pkg: github.com/lancebeam/lancebeam
              desc: tables know nothing of indexes, splits or jobs
        kinds:
          files:
            - "**/internal/kinds/**"
            - "**/internal/indexkind/**"
            - "**/internal/extsort/**"
            - "**/internal/workdir/**"
            - "**/internal/spill/**"
            - "**/internal/failure/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/conflict
            - github.com/lancebeam/lancebeam/internal/extsort
            - github.com/lancebeam/lancebeam/internal/failure
            - github.com/lancebeam/lancebeam/internal/half
            - github.com/lancebeam/lancebeam/internal/indexkind
            - github.com/lancebeam/lancebeam/internal/keys
            - github.com/lancebeam/lancebeam/internal/kinds
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/manifest
            - github.com/lancebeam/lancebeam/internal/panics
            - github.com/lancebeam/lancebeam/internal/pb
            - github.com/lancebeam/lancebeam/internal/pool
            - github.com/lancebeam/lancebeam/internal/progress
            - github.com/lancebeam/lancebeam/internal/recycle
            - github.com/lancebeam/lancebeam/internal/rowset
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/workdir
          deny:
            - pkg: github.com/lancebeam/lancebeam
              desc: an index kind knows nothing of jobs or of the public API
formatters:
  enable:
    - gofmt
