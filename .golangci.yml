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
      # A folder may import only what its rule allows of this module.
      rules:
        beam-stays-on-top:
          files: ["!**/pipelines/**", "!**/transforms/**", "!**/internal/cli/**", "!**/internal/beam/**", "!**/examples/**"]
          deny:
            - pkg: github.com/apache/beam
              desc: only the graphs, their runners and the commands know Beam
        goroutines-recover:
          files: ["!**/internal/base/panics/**", "!$test"]
          deny:
            - pkg: golang.org/x/sync/errgroup
              desc: a panic there ends the process, so use internal/base/panics
        cmd:
          files: ["**/cmd/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/cli
          deny: &project
            - pkg: github.com/lancebeam/lancebeam
              desc: imports point down, as docs/architecture.md lists the folders
        pipelines-and-transforms:
          files: ["**/pipelines/*.go", "**/transforms/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/cleanup
            - github.com/lancebeam/lancebeam/columns
            - github.com/lancebeam/lancebeam/compact
            - github.com/lancebeam/lancebeam/write
            - github.com/lancebeam/lancebeam/index
            - github.com/lancebeam/lancebeam/job
            - github.com/lancebeam/lancebeam/lanceio
            - github.com/lancebeam/lancebeam/maintain
            - github.com/lancebeam/lancebeam/splits
            - github.com/lancebeam/lancebeam/internal/beam/
            - github.com/lancebeam/lancebeam/internal/jobs/
            - github.com/lancebeam/lancebeam/internal/fileio/
            - github.com/lancebeam/lancebeam/internal/engine
            - github.com/lancebeam/lancebeam/internal/query/
            - github.com/lancebeam/lancebeam/internal/index/
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        public:
          files: ["**/lanceio/*.go", "**/columns/*.go", "**/compact/*.go", "**/write/*.go", "**/maintain/*.go", "!**/internal/cli/**", "**/splits/*.go", "**/job/*.go", "**/index/*.go", "**/index/build/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/index
            - github.com/lancebeam/lancebeam/job
            - github.com/lancebeam/lancebeam/lanceio
            - github.com/lancebeam/lancebeam/internal/jobs/
            - github.com/lancebeam/lancebeam/internal/fileio/
            - github.com/lancebeam/lancebeam/internal/engine
            - github.com/lancebeam/lancebeam/internal/query/
            - github.com/lancebeam/lancebeam/internal/index/
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        cleanup:
          files: ["**/cleanup/*.go", "!**/internal/cli/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/lanceio
            - github.com/lancebeam/lancebeam/internal/engine
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        kinds:
          # Every folder at the top that has no other rule.
          files: ["$all", "!**/internal/{arrowutil,base,beam,cli,engine,fileio,index,jobs,lance,query,scratch,store,testutil,tools}/**",
            "!**/{bench,cleanup,cmd,columns,compact,examples,index,job,lanceio,maintain,pipelines,splits,transforms,write}/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/fulltext/internal/
            - github.com/lancebeam/lancebeam/vector/internal/
            - github.com/lancebeam/lancebeam/internal/index/indexkind
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        cli:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/cleanup
            - github.com/lancebeam/lancebeam/columns
            - github.com/lancebeam/lancebeam/compact
            - github.com/lancebeam/lancebeam/write
            - github.com/lancebeam/lancebeam/index
            - github.com/lancebeam/lancebeam/job
            - github.com/lancebeam/lancebeam/lanceio
            - github.com/lancebeam/lancebeam/maintain
            - github.com/lancebeam/lancebeam/splits
            - github.com/lancebeam/lancebeam/internal/cli
            - github.com/lancebeam/lancebeam/internal/beam/
            - github.com/lancebeam/lancebeam/internal/jobs/
            - github.com/lancebeam/lancebeam/internal/fileio/
            - github.com/lancebeam/lancebeam/internal/engine
            - github.com/lancebeam/lancebeam/internal/query/
            - github.com/lancebeam/lancebeam/internal/index/
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        beam:
          files: ["**/internal/beam/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/cleanup
            - github.com/lancebeam/lancebeam/columns
            - github.com/lancebeam/lancebeam/compact
            - github.com/lancebeam/lancebeam/write
            - github.com/lancebeam/lancebeam/index
            - github.com/lancebeam/lancebeam/job
            - github.com/lancebeam/lancebeam/lanceio
            - github.com/lancebeam/lancebeam/maintain
            - github.com/lancebeam/lancebeam/splits
            - github.com/lancebeam/lancebeam/internal/beam/
            - github.com/lancebeam/lancebeam/internal/jobs/
            - github.com/lancebeam/lancebeam/internal/fileio/
            - github.com/lancebeam/lancebeam/internal/engine
            - github.com/lancebeam/lancebeam/internal/query/
            - github.com/lancebeam/lancebeam/internal/index/
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        jobs:
          files: ["**/internal/jobs/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/cleanup
            - github.com/lancebeam/lancebeam/columns
            - github.com/lancebeam/lancebeam/compact
            - github.com/lancebeam/lancebeam/write
            - github.com/lancebeam/lancebeam/index
            - github.com/lancebeam/lancebeam/job
            - github.com/lancebeam/lancebeam/lanceio
            - github.com/lancebeam/lancebeam/maintain
            - github.com/lancebeam/lancebeam/splits
            - github.com/lancebeam/lancebeam/internal/jobs/
            - github.com/lancebeam/lancebeam/internal/fileio/
            - github.com/lancebeam/lancebeam/internal/engine
            - github.com/lancebeam/lancebeam/internal/query/
            - github.com/lancebeam/lancebeam/internal/index/
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        fileio:
          files: ["**/internal/fileio/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/fileio/
            - github.com/lancebeam/lancebeam/internal/engine
            - github.com/lancebeam/lancebeam/internal/query/
            - github.com/lancebeam/lancebeam/internal/index/
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/job
            - github.com/lancebeam/lancebeam/internal/engine
            - github.com/lancebeam/lancebeam/internal/query/
            - github.com/lancebeam/lancebeam/internal/index/
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        query:
          files: ["**/internal/query/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/query/
            - github.com/lancebeam/lancebeam/internal/index/
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        index:
          files: ["**/internal/index/**", "!**/registry/registry.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/index/
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        scratch:
          files: ["**/internal/scratch/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/scratch
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        lance:
          files: ["**/internal/lance/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/lance
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        arrowutil:
          files: ["**/internal/arrowutil/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/arrowutil/
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/store
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/lancebeam/lancebeam/internal/base/
          deny: *project
formatters:
  enable:
    - gofmt
