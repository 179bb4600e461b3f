package api

import (
	"maps"
	"net/url"
	"strings"
	"time"

	"unstuck/reconcile"
	"unstuck/reconcile/calendar"
	"unstuck/web/console"
)

// ReadFilter reads the console's filters as a script gives them. A form sends its empty fields
// along; from a script, one is an unset variable, and must not widen the selection.
func ReadFilter(query url.Values, zone *time.Location) (reconcile.Filter, error) {
	filter, err := console.ReadFilter(daysAsTimes(query, zone), zone)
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
	if query.Has("to") && filter.To <= max(filter.From, 0) {
		return filter, invalid(`the period is empty; "to" must not be before "from"`)
	}
	return filter, nil
}

// daysAsTimes makes a plain date mean its whole day, as it does in statements and totals.
func daysAsTimes(query url.Values, zone *time.Location) url.Values {
	query = maps.Clone(query)
	for name, daysLater := range map[string]calendar.Day{"from": 0, "to": 1} {
		if day, _ := calendar.Parse(strings.TrimSpace(query.Get(name))); day != 0 && len(query[name]) == 1 {
			query.Set(name, (day + daysLater).Start(zone).Time().Format(time.RFC3339))
		}
	}
	return query
}

// parseQuery refuses a pair that it cannot parse. Echo drops one, which would select more than was meant.
func parseQuery(text string) (url.Values, error) {
	query, err := url.ParseQuery(strings.TrimPrefix(text, "?"))
	if err != nil {
		return nil, malformed("the query cannot be read: " + err.Error())
	}
	return query, nil
}
