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
        - (*github.com/lancebeam/lancebeam/internal/lance/lancefile/reader.File).Close
        - (*os.File).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    depguard:
      rules:
        beam-stays-on-top:
          files: ["!**/cmd/**", "!**/pipelines/**", "!**/transforms/**", "!**/internal/cli/**", "!**/internal/beam/runner/**", "!**/internal/beam/dofn/**", "!**/examples/**", "!**/integration/**"]
          deny:
            - pkg: github.com/apache/beam
              desc: only transforms, pipelines and the commands know Beam
            - pkg: github.com/lancebeam/lancebeam/transforms
              desc: imports point down
            - pkg: github.com/lancebeam/lancebeam/pipelines
              desc: imports point down
            - pkg: github.com/lancebeam/lancebeam/internal/beam/dofn
              desc: imports point down
            - pkg: github.com/lancebeam/lancebeam/internal/beam/runner
              desc: imports point down
        goroutines-recover:
          files: ["!**/internal/base/panics/**", "!$test"]
          deny:
            - pkg: golang.org/x/sync/errgroup
              desc: a panic there ends the process, so use internal/base/panics
        commands-on-top:
          files: ["!**/cmd/**", "!**/internal/cli/**"]
          deny:
            - pkg: github.com/lancebeam/lancebeam/internal/cli
              desc: imports point down
        transforms-below-pipelines:
          files: ["**/transforms/**", "**/internal/beam/dofn/**", "!$test"]
          deny:
            - pkg: github.com/lancebeam/lancebeam/pipelines
              desc: imports point down
        files:
          files:
            - "**/internal/lance/lancefile/**"
            - "**/internal/store/**"
            - "**/internal/lance/pb/**"
            - "**/internal/arrowutil/half/**"
            - "**/internal/arrowutil/sortkey/**"
            - "**/internal/arrowutil/bufpool/**"
            - "**/internal/lance/rowset/**"
            - "**/internal/base/suggest/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/lance/lancefile
            - github.com/lancebeam/lancebeam/internal/base/panics
            - github.com/lancebeam/lancebeam/internal/lance/pb
            - github.com/lancebeam/lancebeam/internal/arrowutil/bufpool
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/suggest
          deny:
            - pkg: github.com/lancebeam/lancebeam
              desc: files and stores know nothing of tables
        tables:
          files:
            - "**/lanceio/**"
            - "**/internal/lance/**"
            - "**/internal/lance/manifest/**"
            - "**/internal/lance/conflict/**"
            - "**/internal/lance/rowids/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/lance/conflict
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/lance/manifest
            - github.com/lancebeam/lancebeam/internal/base/panics
            - github.com/lancebeam/lancebeam/internal/lance/pb
            - github.com/lancebeam/lancebeam/internal/lance/rowids
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/suggest
            - github.com/lancebeam/lancebeam/internal/base/version
          deny:
            - pkg: github.com/lancebeam/lancebeam
              desc: tables know nothing of indexes, splits or jobs
        kinds:
          files:
            - "**/internal/index/registry/**"
            - "**/internal/index/indexkind/**"
            - "**/internal/scratch/extsort/**"
            - "**/internal/scratch/**"
            - "**/internal/scratch/shuffle/**"
            - "**/internal/base/errclass/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/lance/conflict
            - github.com/lancebeam/lancebeam/internal/scratch/extsort
            - github.com/lancebeam/lancebeam/internal/base/errclass
            - github.com/lancebeam/lancebeam/internal/arrowutil/half
            - github.com/lancebeam/lancebeam/internal/index/indexkind
            - github.com/lancebeam/lancebeam/internal/arrowutil/sortkey
            - github.com/lancebeam/lancebeam/internal/index/registry
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/lance/manifest
            - github.com/lancebeam/lancebeam/internal/base/panics
            - github.com/lancebeam/lancebeam/internal/lance/pb
            - github.com/lancebeam/lancebeam/internal/base/pool
            - github.com/lancebeam/lancebeam/internal/base/progress
            - github.com/lancebeam/lancebeam/internal/arrowutil/bufpool
            - github.com/lancebeam/lancebeam/internal/lance/rowset
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/scratch
          deny:
            - pkg: github.com/lancebeam/lancebeam
              desc: an index kind knows nothing of jobs or of the public API
formatters:
  enable:
    - gofmt
