package cli

import (
	"context"
	"embed"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/lanceio"
)

// A shell's script knows no flag. It runs `PROGRAM __complete LINE`, with the
// line up to the cursor, and gets either the word "paths", or "words" and then a
// candidate on each line, perhaps with a tab and a description.
const (
	completionCommand = "completion"
	completeCommand   = "__complete"
)

//go:embed shells
var scripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

const completionHelp = `Print the script that completes PROGRAM's commands, flags and values in a shell.

Usage:
  PROGRAM completion bash|zsh|fish

Examples:
  eval "$(PROGRAM completion bash)"    # in ~/.bashrc
  eval "$(PROGRAM completion zsh)"     # in ~/.zshrc, after compinit
  PROGRAM completion fish | source     # in ~/.config/fish/config.fish
`

// Offer has the shell complete a flag with fixed values. A flag whose
// placeholder is URI or FILE completes paths by itself.
func (c *Call) Offer(flag string, values ...string) {
	c.offers[flag] = func(context.Context) []string { return values }
}

// OfferColumns has the shell complete a flag with the columns of a local table, and more.
func (c *Call) OfferColumns(flag string, more ...string) {
	c.offerFromTable(flag, func(_ context.Context, table *lanceio.Table) []string {
		return append(columnPaths("", table.Schema().Fields()), more...)
	})
}

// OfferIndexes has the shell complete a flag with the indexes of a local table.
func (c *Call) OfferIndexes(flag string) {
	c.offerFromTable(flag, func(ctx context.Context, table *lanceio.Table) (names []string) {
		segments, _ := indexmeta.Segments(ctx, (*lance.Table)(table))
		for _, segment := range segments {
			names = append(names, segment.Name)
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	})
}

func (c *Call) offered(ctx context.Context, flag string) []string {
	if offer := c.offers[flag]; offer != nil {
		return offer(ctx)
	}
	return nil
}

// offerFromTable leaves a bucket alone: a key press must not wait for a network.
func (c *Call) offerFromTable(flag string, list func(context.Context, *lanceio.Table) []string) {
	c.offers[flag] = func(ctx context.Context) []string {
		if place, err := c.Path(c.table.uri); err != nil || !place.IsLocal() {
			return nil
		}
		table, err := c.OpenTable(ctx)
		if err != nil {
			return nil
		}
		return list(ctx, table)
	}
}

func columnPaths(parent string, fields []arrow.Field) (paths []string) {
	for _, field := range fields {
		paths = append(paths, parent+field.Name)
		if nested, ok := field.Type.(*arrow.StructType); ok {
			paths = append(paths, columnPaths(parent+field.Name+".", nested.Fields())...)
		}
	}
	return paths
}

// serveShell prints a script or candidates, if that is what args ask for.
func (p Program) serveShell(ctx context.Context, args []string) (served bool, _ error) {
	if len(args) == 2 && args[0] == completeCommand {
		if candidates, paths := p.complete(ctx, splitLine(args[1])[1:]); paths {
			fmt.Println("paths")
		} else {
			fmt.Println(strings.Join(append([]string{"words"}, candidates...), "\n"))
		}
		return true, nil
	}
	if len(args) == 0 || args[0] != completionCommand {
		return false, nil
	}
	shell := strings.ToLower(strings.Join(args[1:], " "))
	text, err := scripts.ReadFile("shells/complete." + shell)
	if shell == "--help" || shell == "-h" {
		text = []byte(completionHelp)
	} else if err != nil {
		return true, Advise(errclass.Usagef("name a shell: %s", strings.Join(shells, ", ")), "See %s %s --help.", p.Name, completionCommand)
	}
	fmt.Print(strings.ReplaceAll(string(text), "PROGRAM", p.Name))
	return true, nil
}

// complete returns the candidates for the last argument, or says that it is a path.
func (p Program) complete(ctx context.Context, args []string) (candidates []string, paths bool) {
	if len(args) == 0 {
		return nil, false
	}
	before, word := args[:len(args)-1], args[len(args)-1]
	switch {
	case slices.Equal(before, []string{completionCommand}):
		return startingWith(word, shells), false
	case len(before) == 0 && !strings.HasPrefix(word, "-") && (word != "" || len(p.Commands) > 1):
		return startingWith(word, p.describeCommands()), false
	}
	command, before, err := p.choose(before)
	if err != nil {
		return nil, false
	}
	call, _ := p.newCall(command)
	flag, value := call.valueInProgress(before, word)
	switch {
	case flag != nil:
		call.Flags.ParseErrorsAllowlist.UnknownFlags = true
		_ = call.parse(before) // what it has set by the first error is enough
		return call.completeValue(ctx, flag, value)
	case command.TakesFiles && !strings.HasPrefix(word, "-"):
		return nil, true
	}
	for _, f := range call.ownFlags() {
		_, usage := pflag.UnquoteUsage(f)
		candidates = append(candidates, "--"+f.Name+"\t"+usage)
	}
	return startingWith(word, candidates), false
}

func (p Program) describeCommands() []string {
	described := []string{completionCommand + "\tPrint a shell's completion script."}
	if len(p.Commands) > 1 {
		for _, command := range p.Commands {
			described = append(described, command.Name+"\t"+command.headline())
		}
	}
	return described
}

// valueInProgress returns the flag whose value the word is or ends with, or nil.
func (c *Call) valueInProgress(before []string, word string) (_ *pflag.Flag, value string) {
	if _, value, ok := strings.Cut(word, "="); ok && c.named(word) != nil {
		return c.named(word), value
	}
	if last := len(before) - 1; last >= 0 && !strings.Contains(before[last], "=") {
		if flag := c.named(before[last]); flag != nil && !isBoolean(flag) {
			return flag, word
		}
	}
	return nil, ""
}

func (c *Call) completeValue(ctx context.Context, flag *pflag.Flag, value string) (candidates []string, paths bool) {
	placeholder, _ := pflag.UnquoteUsage(flag)
	offer := c.offers[flag.Name]
	switch {
	case isBoolean(flag):
		return startingWith(value, []string{"true", "false"}), false
	case offer == nil:
		return nil, placeholder == "URI" || placeholder == "FILE"
	}
	listed := ""
	if placeholder == listPlaceholder {
		listed = value[:strings.LastIndex(value, ",")+1]
	}
	for _, name := range offer(ctx) {
		if Safe(name) == name {
			candidates = append(candidates, listed+name)
		}
	}
	return startingWith(value, candidates), false
}

func startingWith(prefix string, all []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(text string) bool { return !strings.HasPrefix(text, prefix) })
}

// splitLine cuts an unfinished line into words, of which the last may be empty
// or inside quotes. Of a shell's expansions it knows ~/ and exported variables.
func splitLine(line string) []string {
	words := []string{""}
	var quote rune
	escaped, between := false, true
	for _, r := range line {
		blank := !escaped && quote == 0 && unicode.IsSpace(r)
		switch {
		case blank && !between:
			words = append(words, "")
		case blank:
		case escaped:
			words[len(words)-1], escaped = words[len(words)-1]+string(r), false
		case r == '\\' && quote != '\'':
			escaped = true
		case r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		default:
			words[len(words)-1] += string(r)
		}
		between = blank
	}
	for i, word := range words[:len(words)-1] {
		if strings.HasPrefix(word, "~/") {
			word = "$HOME" + word[1:]
		}
		words[i] = os.ExpandEnv(word)
	}
	return words
}
