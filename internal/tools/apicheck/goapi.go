package main

import (
	"errors"
	"fmt"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

// goAPI returns a line for each exported name, field and method, and for each
// package of another module whose types they use. It fails if one of them
// exposes a type that a user cannot name.
func (m module) goAPI() (lines []string, err error) {
	aliases := m.aliases()
	for _, p := range m.libraries {
		l := lister{goPackage: p, foreign: map[string]bool{}, aliases: aliases, internal: map[string]*types.Package{}}
		for _, object := range p.exported() {
			l.object(object)
		}
		for importPath := range l.foreign {
			l.addf("uses types of %s", importPath)
		}
		lines, err = append(lines, l.lines...), errors.Join(err, l.err)
	}
	return lines, err
}

// aliases returns the public name of each internal type that has one. Such a type
// is recorded as if it were declared under that name.
func (m module) aliases() map[string]*types.TypeName {
	aliases := map[string]*types.TypeName{}
	for _, p := range m.libraries {
		for _, object := range p.exported() {
			if alias, ok := object.(*types.TypeName); ok && alias.IsAlias() {
				if t, ok := types.Unalias(alias.Type()).(*types.Named); ok && isInternal(t.Obj().Pkg().Path()) {
					aliases[t.String()] = alias
				}
			}
		}
	}
	return aliases
}

type lister struct {
	*goPackage
	lines    []string
	foreign  map[string]bool
	aliases  map[string]*types.TypeName
	internal map[string]*types.Package
	// subject is the name that is being listed.
	subject string
	err     error
}

func (l *lister) addf(format string, args ...any) {
	l.lines = append(l.lines, l.shortName()+": "+fmt.Sprintf(format, args...))
}

func (l *lister) object(object types.Object) {
	l.subject = object.Name()
	switch object := object.(type) {
	case *types.Const:
		l.addf("%s const %s = %s", object.Name(), l.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		l.addf("%s var %s", object.Name(), l.spell(object.Type()))
	case *types.Func:
		l.addf("%s %s", object.Name(), l.spell(object.Type()))
	case *types.TypeName:
		t := types.Unalias(object.Type())
		if object.IsAlias() && l.aliases[t.String()] != object {
			l.addf("%s alias of %s", object.Name(), l.spell(t))
		} else {
			l.named(object.Name(), t.(*types.Named))
		}
	}
}

func (l *lister) named(name string, t *types.Named) {
	parameters := l.typeParameters(t.TypeParams())
	if fields, ok := t.Underlying().(*types.Struct); ok {
		l.addf("%s type%s struct", name, parameters)
		l.fields(name, fields)
	} else {
		// An interface is one line, since a new method breaks those who implement it.
		l.addf("%s type%s %s", name, parameters, l.spell(t.Underlying()))
	}
	ofValue := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		// Those of another module's embedded type come with the field's line.
		if method := selection.Obj(); method.Exported() && l.isOurs(method.Pkg()) {
			l.subject = name + "." + method.Name()
			receiver := "value"
			if ofValue.Lookup(nil, method.Name()) == nil {
				receiver = "pointer"
			}
			l.addf("%s %s method %s", l.subject, receiver, l.spell(method.Type()))
		}
	}
}

func (l *lister) fields(owner string, fields *types.Struct) {
	for field := range fields.Fields() {
		l.subject = owner + "." + field.Name()
		switch {
		case field.Exported() && field.Embedded():
			l.addf("%s embedded %s", l.subject, l.spell(field.Type()))
		case field.Exported():
			l.addf("%s field %s", l.subject, l.spell(field.Type()))
		case field.Embedded():
			if promoted, ok := pointee(field.Type()).Underlying().(*types.Struct); ok {
				l.fields(owner, promoted)
			}
		}
	}
}

func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

func (l *lister) isOurs(p *types.Package) bool {
	return p != nil && strings.HasPrefix(p.Path()+"/", l.Module.Path+"/")
}

// spell writes a type as Go does, but without the names of parameters, which may change.
func (l *lister) spell(t types.Type) string {
	l.inspect(t)
	signature, ok := t.(*types.Signature)
	if !ok {
		return l.typeString(t)
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for v := range tuple.Variables() {
			variables = append(variables, types.NewParam(0, nil, "", v.Type()))
		}
		return types.NewTuple(variables...)
	}
	plain := types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	return "func" + l.typeParameters(signature.TypeParams()) + strings.TrimPrefix(l.typeString(plain), "func")
}

var internalName = regexp.MustCompile(`<(\S+?)>\.(\w+)`)

// typeString writes internal types under their public names.
func (l *lister) typeString(t types.Type) string {
	return internalName.ReplaceAllStringFunc(types.TypeString(t, l.qualify), func(name string) string {
		parts := internalName.FindStringSubmatch(name)
		if alias := l.aliases[types.Unalias(l.internal[parts[1]].Scope().Lookup(parts[2]).Type()).String()]; alias != nil {
			return types.TypeString(alias.Type(), l.qualify)
		}
		return name
	})
}

func (l *lister) typeParameters(list *types.TypeParamList) string {
	var spelled []string
	for parameter := range list.TypeParams() {
		spelled = append(spelled, parameter.String()+" "+l.spell(parameter.Constraint()))
	}
	if len(spelled) == 0 {
		return ""
	}
	return "[" + strings.Join(spelled, ", ") + "]"
}

func (l *lister) qualify(p *types.Package) string {
	if p.Path() == l.ImportPath {
		return ""
	}
	if isInternal(p.Path()) {
		l.internal[p.Path()] = p
		return "<" + p.Path() + ">"
	}
	if !l.isOurs(p) {
		l.foreign[p.Path()] = true
	}
	return p.Name()
}

// inspect reports the types within t that a user cannot name.
func (l *lister) inspect(t types.Type) {
	var parts []types.Type
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if name := t.Obj(); name.Pkg() != nil && l.aliases[t.String()] == nil && (!name.Exported() || isInternal(name.Pkg().Path())) {
			l.err = errors.Join(l.err, fmt.Errorf("%s.%s exposes %s, which a user cannot name", l.Name, l.subject, t))
		}
		parts = slices.Collect(t.TypeArgs().Types())
	case *types.Map:
		parts = []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		parts = []types.Type{t.Elem()}
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			parts = append(parts, v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			parts = append(parts, field.Type())
		}
	case *types.Interface:
		for method := range t.Methods() {
			parts = append(parts, method.Type())
		}
	}
	for _, part := range parts {
		l.inspect(part)
	}
}
