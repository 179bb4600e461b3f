package statement

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"unstuck/reconcile"
	"unstuck/reconcile/calendar"
)

// coverage decides whether the statements at hand should have shown a movement. A day is covered
// if any row falls on it or an import was said to cover it, so how rows are split into files
// makes no difference.
type coverage struct {
	terms    Terms
	shopZone *time.Location
	now      reconcile.Instant
	// importedAt is the time of the latest import. No file knows what came after it.
	importedAt reconcile.Instant
	// rows counts the rows of each day.
	rows    map[calendar.Day]int
	covered map[calendar.Day]bool
	span    calendar.Period
	// unanswered has the days with a movement that no row answers.
	unanswered map[calendar.Day]bool
	// delays counts matched movements by how many days later their rows are dated.
	delays map[int]int
	// missing leads from a day that should be imported to the shop's days that wait for it.
	missing map[calendar.Day]calendar.Period
}

func newCoverage(terms Terms, shopZone *time.Location, now reconcile.Instant, imports []Import, last Memo) *coverage {
	c := &coverage{
		terms: terms, shopZone: shopZone, now: now, rows: map[calendar.Day]int{}, delays: map[int]int{},
		covered: map[calendar.Day]bool{}, unanswered: map[calendar.Day]bool{}, missing: map[calendar.Day]calendar.Period{},
	}
	maps.Copy(c.rows, last.Rows)
	maps.Copy(c.delays, last.Delays)
	for _, i := range imports {
		c.importedAt = max(c.importedAt, i.At)
		for day := i.Covers.From; i.Covers.Has(day) && day <= c.dayOf(i.At); day++ { // no file knows its future
			c.cover(day)
		}
	}
	return c
}

func (c *coverage) dayOf(at reconcile.Instant) calendar.Day { return calendar.DayOf(at, c.terms.Zone) }

func widen(p calendar.Period, day calendar.Day) calendar.Period {
	return calendar.Period{From: min(cmp.Or(p.From, day), day), To: max(p.To, day)}
}

func (c *coverage) cover(day calendar.Day) { c.covered[day], c.span = true, widen(c.span, day) }

// countRow counts a row, or with -1 takes it back.
func (c *coverage) countRow(r *Row, by int) { c.rows[c.dayOf(r.At)] += by }

// countDelay counts a matched item, or with -1 takes it back.
func (c *coverage) countDelay(item *Item, by int) {
	c.delays[int(c.dayOf(item.Theirs.At)-c.dayOf(item.Ours.At))] += by
}

// finish is for when every row and delay has been counted.
func (c *coverage) finish() {
	maps.DeleteFunc(c.rows, func(_ calendar.Day, rows int) bool { return rows == 0 })
	maps.DeleteFunc(c.delays, func(_, items int) bool { return items == 0 })
	for day := range c.rows {
		c.cover(day)
	}
}

// firstShopDay returns the shop's day on which the statements start, if there are any.
func (c *coverage) firstShopDay() calendar.Day {
	if c.span.From == 0 {
		return 0
	}
	return calendar.DayOf(c.span.From.Start(c.terms.Zone), c.shopZone)
}

// usualDelay returns the commonest number of days from a movement to its row, or the least of several.
func (c *coverage) usualDelay() calendar.Day {
	usual := 0
	for _, delay := range slices.Sorted(maps.Keys(c.delays)) {
		if delay > 0 && c.delays[delay] > c.delays[usual] {
			usual = delay
		}
	}
	return calendar.Day(usual)
}

// weigh returns the line of a movement that no row answers: the finding itself, if the
// statements have had their chance.
func (c *coverage) weigh(finding Line, at reconcile.Instant, usualDelay calendar.Day) Line {
	due, shopDay := at.Add(c.terms.Lag), calendar.DayOf(at, c.shopZone)
	gap := c.firstGap(at, due, usualDelay)
	switch {
	case c.now < due, gap >= c.dayOf(c.now):
		return Awaiting
	case gap == 0:
		return finding
	}
	beforeFirst := c.span.From == 0 || gap < c.span.From
	if !beforeFirst || shopDay != c.firstShopDay() {
		c.missing[gap] = widen(c.missing[gap], shopDay)
	}
	if beforeFirst {
		return BeforeFirst
	}
	return MissingPeriod
}

// firstGap returns the first day from at to due whose statement is missing, or zero. A day amid
// the statements with no rows was merely quiet, unless movements of ours wait on it: its own, or
// those of the day that usually settles on it.
func (c *coverage) firstGap(at, due reconcile.Instant, usualDelay calendar.Day) calendar.Day {
	for day, last := c.dayOf(at), c.dayOf(due); day <= last; day++ {
		if !c.covered[day] && (c.unanswered[day] || c.unanswered[day-usualDelay] || day > c.span.To) {
			return day
		}
	}
	if due > c.importedAt {
		return c.dayOf(due)
	}
	return 0
}

// gaps joins the missing days into runs.
func (c *coverage) gaps() (gaps []Gap) {
	for _, day := range slices.Sorted(maps.Keys(c.missing)) {
		if len(gaps) == 0 || gaps[len(gaps)-1].To != day-1 {
			gaps = append(gaps, Gap{})
		}
		gap, waiting := &gaps[len(gaps)-1], c.missing[day]
		gap.Period, gap.Waiting = widen(gap.Period, day), widen(widen(gap.Waiting, waiting.From), waiting.To)
	}
	return gaps
}
