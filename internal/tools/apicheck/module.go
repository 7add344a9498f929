package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// module is the packages that users meet.
type module struct {
	// commands are the packages under internal/cli, and programs the names under cmd.
	libraries, commands []*goPackage
	programs            []string
}

// goPackage is what `go list` says of a package, and then its checked source.
type goPackage struct {
	ImportPath, Name, Dir, Export string
	GoFiles                       []string
	DepOnly                       bool
	Module                        struct{ Path string }

	files []*ast.File
	types *types.Package
	info  types.Info
}

func load(root string) (m module, _ error) {
	list := exec.Command("go", "list", "-deps", "-export", "-json=ImportPath,Name,Dir,Export,GoFiles,DepOnly,Module", "./...")
	list.Dir, list.Stderr = root, os.Stderr
	out, err := list.Output()
	if err != nil {
		return m, fmt.Errorf("go list: %w", err)
	}
	compiled, positions := map[string]string{}, token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(positions, "gc", func(importPath string) (io.ReadCloser, error) {
		return os.Open(compiled[importPath])
	})}
	// Each package is listed after those that it imports.
	for listed := json.NewDecoder(bytes.NewReader(out)); listed.More(); {
		p := new(goPackage)
		if err := listed.Decode(p); err != nil {
			return m, err
		}
		compiled[p.ImportPath] = p.Export
		switch {
		case path.Dir(p.ImportPath) == p.Module.Path+"/internal/cli":
			m.commands = append(m.commands, p)
		case p.DepOnly || isInternal(p.ImportPath):
			continue
		case p.Name != "main":
			m.libraries = append(m.libraries, p)
		case path.Dir(p.ImportPath) == p.Module.Path+"/cmd":
			m.programs = append(m.programs, path.Base(p.ImportPath))
		default:
			continue
		}
		if err := p.check(config, positions); err != nil {
			return m, err
		}
	}
	return m, nil
}

func (p *goPackage) check(config types.Config, positions *token.FileSet) (err error) {
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		p.files = append(p.files, file)
	}
	p.info = types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}, Instances: map[*ast.Ident]types.Instance{}}
	p.types, err = config.Check(p.ImportPath, positions, p.files, &p.info)
	return err
}

func isInternal(importPath string) bool {
	return slices.Contains(strings.Split(importPath, "/"), "internal")
}

// shortName is the name of a command, or a library's path in the module.
func (p *goPackage) shortName() string {
	return strings.TrimPrefix(strings.TrimPrefix(p.ImportPath, p.Module.Path+"/"), "internal/cli/")
}

func (p *goPackage) exported() (objects []types.Object) {
	for _, name := range p.types.Scope().Names() {
		if object := p.types.Scope().Lookup(name); object.Exported() {
			objects = append(objects, object)
		}
	}
	return objects
}
