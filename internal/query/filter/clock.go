package filter

import (
	"fmt"
	"strings"
	"time"
)

// fixClock replaces each call of now or current_date in a term with a call that gives
// the same value at any time. It returns the term's text with the same changes, so
// that all who read its splits mean one instant.
func (s *syntax) fixClock(text string, now time.Time) (string, error) {
	var fixed strings.Builder
	copied := s.start
	var visit func(s *syntax) error
	visit = func(s *syntax) error {
		if f, known := functionsByName()[s.word]; s.form == callForm && known && f.build == nil {
			if len(s.operands) > 0 {
				return errorAt(s.at, "%s takes no arguments", s.word)
			}
			name, layout := "to_date", time.DateOnly
			if strings.HasPrefix(f.names, "now") {
				name, layout = "to_timestamp", time.DateTime+".000000000"
			}
			value := "'" + now.UTC().Format(layout) + "'"
			fmt.Fprintf(&fixed, "%s%s(%s)", text[copied:s.at], name, value)
			copied = s.at + len(strings.TrimSpace(text[s.at:s.callEnd]))
			s.word, s.operands = name, []*syntax{{form: literalForm, at: s.at, word: value}}
		}
		for _, operand := range s.operands {
			if err := visit(operand); err != nil {
				return err
			}
		}
		return nil
	}
	if err := visit(s); err != nil {
		return "", err
	}
	return fixed.String() + text[copied:s.end], nil
}
