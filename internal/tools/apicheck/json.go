package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"strings"
)

// jsonFields returns a line for each field of each public struct that has JSON
// tags, and of each value that a command prints.
func (m module) jsonFields() (lines []string, err error) {
	for _, p := range m.libraries {
		for _, object := range p.exported() {
			if _, isType := object.(*types.TypeName); isType && hasTags(object.Type()) {
				lines = append(lines, m.describe(p.shortName()+": "+object.Name(), object.Type(), "")...)
			}
		}
	}
	for _, p := range m.commands {
		for _, t := range printed(p) {
			if types.IsInterface(t) {
				err = errors.Join(err, fmt.Errorf("%s prints a value of type %s, whose fields cannot be known", p.shortName(), t))
			}
			lines = append(lines, m.describe(p.shortName()+": "+nameOf(t), t, "")...)
		}
	}
	return lines, err
}

func hasTags(t types.Type) bool {
	fields, ok := t.Underlying().(*types.Struct)
	for i := 0; ok && i < fields.NumFields(); i++ {
		if _, tagged := reflect.StructTag(fields.Tag(i)).Lookup("json"); tagged {
			return true
		}
	}
	return false
}

// printed returns the types that a command hands to package cli: to its Print
// methods, or as the type arguments of its generic functions and types.
func printed(p *goPackage) (all []types.Type) {
	inCLI := func(object types.Object) bool {
		return object != nil && object.Pkg() != nil && object.Pkg().Path() == p.Module.Path+"/internal/cli"
	}
	for _, file := range p.files {
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.CallExpr:
				method, ok := node.Fun.(*ast.SelectorExpr)
				if ok && inCLI(p.info.Uses[method.Sel]) && (method.Sel.Name == "Print" || method.Sel.Name == "PrintJSON") {
					all = append(all, p.info.TypeOf(node.Args[0]))
				}
			case *ast.Ident:
				for t := range p.info.Instances[node].TypeArgs.Types() {
					// A job's steps are a type argument too, but are not printed.
					_, isFunc := p.info.Uses[node].(*types.Func)
					if inCLI(p.info.Uses[node]) && hasTags(t) && (isFunc || !isInternal(t.String())) {
						all = append(all, t)
					}
				}
			}
		}
	}
	return all
}

func nameOf(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return t.Obj().Name()
	case interface{ Elem() types.Type }:
		return nameOf(t.Elem())
	}
	return "result"
}

// describe returns a line for the value at a path, and those for what it holds.
func (m module) describe(path string, t types.Type, options string) []string {
	line := func(kind string) []string { return []string{strings.TrimSpace(path + " " + kind + " " + options)} }
	if types.TypeString(t, nil) == "time.Time" {
		return line("time")
	}
	if types.TypeString(t, nil) == "encoding/json.RawMessage" {
		return line("any")
	}
	if strings.HasSuffix(types.TypeString(t, nil), "/indexkind.Settings") {
		return m.describeParams(path)
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return m.describe(path, t.Elem(), options)
	case *types.Slice:
		if types.Identical(t.Elem(), types.Typ[types.Byte]) {
			return line("base64")
		}
		return m.describe(path+"[]", t.Elem(), options)
	case *types.Map:
		return m.describe(path+".*", t.Elem(), options)
	case *types.Struct:
		return m.describeFields(path, t, options)
	case *types.Basic:
		if t.Info()&types.IsInteger != 0 {
			return line("integer")
		}
	}
	return line(t.Underlying().String())
}

func (m module) describeFields(path string, fields *types.Struct, options string) (lines []string) {
	if options != "" {
		lines = append(lines, path+" object "+options)
	}
	for i := range fields.NumFields() {
		field := fields.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
		switch {
		case field.Embedded() && name == "":
			lines = append(lines, m.describe(path, field.Type(), "")...)
		case field.Exported() && name != "-":
			lines = append(lines, m.describe(path+"."+cmp.Or(name, field.Name()), field.Type(), options)...)
		}
	}
	return lines
}

// describeParams returns the lines of an object that holds the Params of any kind of index.
func (m module) describeParams(path string) (lines []string) {
	for _, p := range m.libraries {
		for _, object := range p.exported() {
			if fields, ok := object.Type().Underlying().(*types.Struct); ok && strings.HasSuffix(object.Name(), "Params") {
				lines = append(lines, m.describeFields(path, fields, "")...)
			}
		}
	}
	return lines
}
