package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/lanceio"
)

// setUpCompletion has the shell offer paths only where a flag or a command asks for them.
func setUpCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Args, completion.RunE = cobra.ArbitraryArgs, func(*cobra.Command, []string) error {
		return errclass.Usagef("name a shell: bash, zsh, fish or powershell")
	}
	bash, _, _ := completion.Find([]string{"bash"})
	bash.Long, bash.PreRun = "Print the script for bash. Put this in ~/.bashrc:\n\n  eval \"$("+root.Name()+" completion bash)\"", func(*cobra.Command, []string) { fmt.Print(bashWords) }
}

// bashWords stands in for the one function that cobra's script needs of the package
// bash-completion. It joins the words again that bash has cut at = and :.
const bashWords = `declare -F _get_comp_words_by_ref >/dev/null || _get_comp_words_by_ref() {
    local i
    words=("${COMP_WORDS[0]}") cword=0
    for ((i = 1; i <= COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == [=:] || ${COMP_WORDS[i-1]} == [=:] ]] || cword=$((cword + 1))
        words[cword]+=${COMP_WORDS[i]}
    done
    cur=${words[cword]} prev=${words[cword-1]}
}
`

// OfferPaths has the shell complete a flag with paths.
func (c *Call) OfferPaths(flag string) { c.offers[flag] = nil }

// Offer has the shell complete a flag with fixed values.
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

func (c *Call) registerCompletions(takesFiles bool) {
	paths := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	if takesFiles {
		c.command.ValidArgsFunction = paths
	}
	for _, flag := range ownFlags(c.command) {
		if isBoolean(flag) {
			c.Offer(flag.Name, "true", "false")
		}
		offer, isOffered := c.offers[flag.Name]
		complete := func(cmd *cobra.Command, _ []string, typed string) (candidates []string, _ cobra.ShellCompDirective) {
			listed := ""
			if _, isList := flag.Value.(*Lists); isList {
				listed = typed[:strings.LastIndex(typed, ",")+1]
			}
			for _, name := range offer(cmd.Context()) {
				if Safe(name) == name && strings.HasPrefix(listed+name, typed) {
					candidates = append(candidates, listed+name)
				}
			}
			return candidates, cobra.ShellCompDirectiveNoFileComp
		}
		if offer == nil {
			complete = paths
		}
		if isOffered {
			_ = c.command.RegisterFlagCompletionFunc(flag.Name, complete) // which fails only for a flag that does not exist
		}
	}
}
