package api

import (
	"net/url"
	"strings"
	"time"

	"unstuck/reconcile"
	"unstuck/web/console"
)

// ReadFilter reads the console's filters as a script gives them. A form sends its empty fields
// along; from a script, one is an unset variable, and must not widen the selection.
func ReadFilter(query url.Values, zone *time.Location) (reconcile.Filter, error) {
	filter, err := console.ReadFilter(query, zone)
	if err != nil {
		return filter, err
	}
	for name := range query {
		if name != "after" && strings.TrimSpace(query.Get(name)) == "" {
			return filter, invalid("%q is empty; give it a value, or leave it out", name)
		}
	}
	if _, known := filter.Currency.Digits(); filter.Currency != "" && !known {
		return filter, invalid(`"currency" must be an ISO 4217 code, such as JPY or USD`)
	}
	if filter.To != 0 && filter.To <= filter.From {
		return filter, invalid(`"to" is the first moment that is left out, so it must be after "from"; for one day, give the next`)
	}
	return filter, nil
}

// parseQuery refuses a pair that it cannot parse. Echo drops one, which would select more than was meant.
func parseQuery(text string) (url.Values, error) {
	query, err := url.ParseQuery(strings.TrimPrefix(text, "?"))
	if err != nil {
		return nil, malformed("the query cannot be read: " + err.Error())
	}
	return query, nil
}
