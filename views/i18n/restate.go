package i18n

import (
	"cmp"
	"context"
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

// wordings has the longest first, which says the most of a message.
var wordings = sync.OnceValue(func() (all []wording) {
	for key, text := range texts()[English] {
		if strings.HasPrefix(key, restatedPrefix) {
			all = append(all, wording{key, regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(text), "%s", "(.+?)") + "$")})
		}
	}
	slices.SortFunc(all, func(a, b wording) int {
		return cmp.Or(len(b.shape.String())-len(a.shape.String()), cmp.Compare(a.key, b.key))
	})
	return all
})

// Restate puts an English refusal into the reader's language, or returns it as it is if the
// catalog does not know it.
func Restate(ctx context.Context, message string) string {
	for _, w := range wordings() {
		if found := w.shape.FindStringSubmatch(message); found != nil {
			parts := make([]any, len(found)-1)
			for i, part := range found[1:] {
				parts[i] = part
			}
			return T(ctx, w.key, parts...)
		}
	}
	return message
}
