package reconcile

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsText reports whether text is UTF-8 with no NUL, which is what both databases can hold.
func IsText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

// OneLine cuts text to so many characters, with a space for each control character.
func OneLine(text string, characters int) string {
	return fmt.Sprintf("%.*s", characters, strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
}
