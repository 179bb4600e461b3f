package i18n

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// restatedPrefix starts the keys whose English text is a refusal as the packages below the
// console word it, for the API and the commands too, with %s for each part that varies.
const restatedPrefix = "invalid."

type wording struct {
	key   string
	shape *regexp.Regexp
}

// rank puts first those that start with words of their own, such as the line that a fault is in,
// and then the longest, which says the most of a message.
func (w wording) rank() int {
	text := texts()[English][w.key]
	if strings.HasPrefix(text, "%s") {
		return math.MaxInt16 - len(text)
	}
	return -len(text)
}

var wordings = sync.OnceValue(func() (all []wording) {
	for key, text := range texts()[English] {
		if strings.HasPrefix(key, restatedPrefix) {
			all = append(all, wording{key, regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(text), "%s", "(.+?)") + "$")})
		}
	}
	slices.SortFunc(all, func(a, b wording) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.key, b.key)) })
	return all
})

// Restate puts an English refusal into the reader's language, or returns it as it is if the
// catalog does not know it.
func Restate(ctx context.Context, message string) string {
	for _, w := range wordings() {
		if found := w.shape.FindStringSubmatch(message); found != nil {
			parts := make([]any, len(found)-1)
			for i, part := range found[1:] {
				parts[i] = Restate(ctx, part)
			}
			return T(ctx, w.key, parts...)
		}
	}
	return message
}
