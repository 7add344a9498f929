package filter

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar has one rule for each level of precedence. Every choice that can
// nest is settled by its first two tokens, so parsing takes linear time.

type orRule struct {
	Terms []*andRule `parser:"@@ ('OR' @@)*"`
}

type andRule struct {
	Terms []*notRule `parser:"@@ ('AND' @@)*"`
}

type notRule struct {
	Pos, EndPos lexer.Position
	Nots        []string    `parser:"@'NOT'*"`
	Value       *sumRule    `parser:"@@"`
	Tests       []*testRule `parser:"@@*"`
}

type testRule struct {
	Pos      lexer.Position
	Compare  string   `parser:"( @Compare"`
	Other    *sumRule `parser:"  @@"`
	IsNot    bool     `parser:"| 'IS' @'NOT'?"`
	Is       string   `parser:"  ( @('NULL' | 'TRUE' | 'FALSE')"`
	Distinct *orRule  `parser:"  | 'DISTINCT' 'FROM' @@ )"`
	Not      bool     `parser:"| @'NOT'?"`
	In       []*item  `parser:"  ( 'IN' '(' @@ (',' @@)* ')'"`
	Low      *sumRule `parser:"  | 'BETWEEN' @@"`
	High     *sumRule `parser:"    'AND' @@"`
	Like     string   `parser:"  | @('LIKE' | 'ILIKE')"`
	Pattern  *sumRule `parser:"    @@"`
	Escape   string   `parser:"    ('ESCAPE' @String)? ) )"`
}

// item is a member of a list. A plain literal skips the levels of precedence.
type item struct {
	Literal *literalRule `parser:"  (?= (Number | String) (',' | ')' | ']')) @@"`
	Other   *orRule      `parser:"| @@"`
}

type sumRule struct {
	First *unaryRule `parser:"@@"`
	Rest  []*struct {
		Pos      lexer.Position
		Operator string     `parser:"@('+' | '-' | '*' | '/' | '%' | '||' | '<<' | '>>')"`
		Value    *unaryRule `parser:"@@"`
	} `parser:"@@*"`
}

type unaryRule struct {
	Pos     lexer.Position
	Minuses []string     `parser:"@'-'*"`
	Literal *literalRule `parser:"( @@"`
	Group   *orRule      `parser:"| '(' @@ ')'"`
	Cast    *castRule    `parser:"| @@"`
	List    *listRule    `parser:"| (?= 'ARRAY'? '[' (Number | String | Hex | Keyword | ']' | '-')) @@"`
	Typed   *typedRule   `parser:"| (?= Name ('(' Number (',' Number)? ')')? String) @@"`
	Named   *namedRule   `parser:"| @@ )"`
	Casts   []*typeRule  `parser:"('::' @@)*"`
}

type literalRule struct {
	Token lexer.Token `parser:"@(Number | String | Hex | 'NULL' | 'TRUE' | 'FALSE')"`
}

type castRule struct {
	Kind  string    `parser:"@('CAST' | 'TRY_CAST') '('"`
	Value *orRule   `parser:"@@"`
	Type  *typeRule `parser:"'AS' @@ ')'"`
}

type typedRule struct {
	Type  *typeRule    `parser:"@@"`
	Value *literalRule `parser:"@@"`
}

type typeRule struct {
	Pos      lexer.Position
	Name     string   `parser:"@Name"`
	Sizes    []string `parser:"('(' @Number (',' @Number)? ')')?"`
	Unsigned bool     `parser:"@'UNSIGNED'?"`
}

type listRule struct {
	Open  bool    `parser:"'ARRAY'? @'['"`
	Items []*item `parser:"(@@ (',' @@)*)? ']'"`
}

type namedRule struct {
	EndPos lexer.Position
	Name   string `parser:"@(Name | Quoted)"`
	Call   bool   `parser:"( @'('"`
	First  *item  `parser:"  ( @@"`
	Rest   []*struct {
		Separator string `parser:"@(',' | 'FROM' | 'FOR')"`
		Value     *item  `parser:"@@"`
	} `parser:"@@* )? ')'"`
	Members []*memberRule `parser:"| @@+ )?"`
}

type memberRule struct {
	Pos      lexer.Position
	Name     string  `parser:"  '.' @(Name | Quoted | Keyword) | (?= '[' String ']') '[' @String ']'"`
	Position *orRule `parser:"| '[' @@ ']'"`
}

var tokens = lexer.MustSimple([]lexer.SimpleRule{
	{Name: "RunOn", Pattern: `--[^\r\n]*\r+[^\r\n]`}, // a comment that would hide the lines after it
	{Name: "space", Pattern: `[\s\p{Zs}]+|--[^\n]*|/\*(?s:.*?)\*/`},
	{Name: "Number", Pattern: `(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`},
	{Name: "Symbol", Pattern: `\|\||::|<<|>>|[-+*/%(),.\[\]]`},
	{Name: "String", Pattern: `'(?:[^']|'')*'|"(?:[^"]|"")*"`},
	{Name: "Compare", Pattern: `<>|!=|!?~\*?|<=|>=|==?|<|>`},
	{Name: "Hex", Pattern: `[xX]'[0-9a-fA-F]*'`},
	{Name: "Name", Pattern: `[\pL_][\pL\pM\d_]*`},
	{Name: "Keyword", Pattern: keywords}, // a Name comes first, and [words] tells them apart
	{Name: "Quoted", Pattern: "`(?:[^`]|``)*`"},
	{Name: "Other", Pattern: `.`}, // left to the parser, so that a function before it can be named
})

const keywords = `AND|OR|NOT|IS|IN|BETWEEN|LIKE|ILIKE|NULL|TRUE|FALSE`

var keywordList = strings.Split(keywords, "|")

// words marks the names that are keywords. A pattern cannot, since \b would find the NOT in noté.
type words struct{ lexer.Lexer }

func (w words) Next() (lexer.Token, error) {
	token, err := w.Lexer.Next()
	if token.Type == tokens.Symbols()["Name"] && isASCII(token.Value) && slices.Contains(keywordList, strings.ToUpper(token.Value)) {
		token.Type = tokens.Symbols()["Keyword"]
	}
	return token, err
}

var parser = sync.OnceValue(func() *participle.Parser[orRule] {
	return participle.MustBuild[orRule](participle.Lexer(tokens), participle.CaseInsensitive("Keyword", "Name"))
})

func parse(text string) (*syntax, error) {
	if len(text) > MaxLength {
		return nil, tooLong(MaxLength)
	}
	source, err := tokens.LexString("", text)
	if err != nil {
		return nil, err
	}
	stream, err := lexer.Upgrade(words{source})
	if err != nil {
		return nil, syntaxError(text, err)
	}
	if err := checkNesting(*stream); err != nil {
		return nil, err
	}
	fromStart := *stream
	rule, err := parser().ParseFromLexer(stream)
	if err != nil {
		return nil, cmp.Or(checkNames(fromStart), syntaxError(text, err))
	}
	return rule.syntax(), nil
}

// checkNesting bounds the parser's recursion before it starts.
func checkNesting(stream lexer.PeekingLexer) error {
	var outer []int
	depth := 0
	for token := stream.Next(); !token.EOF(); token = stream.Next() {
		switch {
		case token.Value == "(" || token.Value == "[":
			outer = append(outer, depth)
			depth++
		case (token.Value == ")" || token.Value == "]") && len(outer) > 0:
			depth, outer = outer[len(outer)-1], outer[:len(outer)-1]
		case strings.EqualFold(token.Value, "DISTINCT"): // takes all that follows as its operand
			depth++
		}
		if depth > MaxDepth {
			return tooDeep(token.Pos.Offset)
		}
	}
	return nil
}

// checkNames looks for something unsupported in a filter that does not parse, which
// may be just because it has a syntax of its own, as extract(year FROM t) has.
func checkNames(stream lexer.PeekingLexer) error {
	symbols, before := tokens.Symbols(), ""
	for token := stream.Next(); !token.EOF(); token = stream.Next() {
		word, next := strings.ToLower(token.Value), strings.ToLower(stream.Peek().Value)
		isType := before == "as" || before == "::" || slices.Contains([]string{"decimal", "timestamp", "datetime"}, word)
		switch before = word; {
		case token.Type != symbols["Name"] && token.Type != symbols["Quoted"]:
		case word == "when":
			return errorAt(token.Pos.Offset, "CASE WHEN is not supported: use AND and OR")
		case word == "interval" && stream.Peek().Type != symbols["Compare"]:
			return errorAt(token.Pos.Offset, noInterval)
		case next == "(" && !isType && !slices.Contains([]string{"cast", "try_cast", "from", "for", "case"}, word):
			if _, err := functionNamed(word); err != nil {
				return errorAt(token.Pos.Offset, "%v", err)
			}
		}
	}
	return nil
}

const noInterval = "INTERVAL is not supported: count in seconds, as in to_timestamp(to_unixtime(now()) - 86400)"

func tooLong(at int) error {
	return errorAt(at, "the filter is longer than the limit of %d bytes", MaxLength)
}

func tooDeep(at int) error {
	return errorAt(at, "the filter nests deeper than the limit of %d levels", MaxDepth)
}

// syntaxError rewords the library's error, which speaks of the grammar's rules.
func syntaxError(text string, err error) error {
	located, ok := errors.AsType[participle.Error](err)
	if !ok {
		return err
	}
	at := located.Position().Offset
	unexpected, isToken := errors.AsType[*participle.UnexpectedTokenError](err)
	switch rest := []rune(text[at:min(at+4, len(text))]); {
	case len(rest) == 0:
		return errorAt(at, "the filter ends too soon")
	case strings.HasPrefix(text[at:], "--"):
		return errorAt(at, "this comment ends in a carriage return alone: save the filter with LF or CRLF line endings")
	case isToken && len(unexpected.Unexpected.Value) == 1 && isQuoted(unexpected.Unexpected.Value):
		return errorAt(at, "this quote is never closed")
	case isToken:
		return errorAt(at, "unexpected %.40q", unexpected.Unexpected.Value)
	default:
		return errorAt(at, "unexpected %q", string(rest[0]))
	}
}
