package printable

import "github.com/dustin/go-humanize"

// Counted writes a number with its noun, such as "1 row" or "1,024 rows".
func Counted[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
