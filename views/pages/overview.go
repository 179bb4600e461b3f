package pages

import (
	"cmp"
	"context"
	"slices"
	"time"

	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/i18n"
)

// Overview answers: must I act?
type Overview struct {
	Backlog  reconcile.Backlog
	Health   []reconcile.RouteHealth
	Pauses   []reconcile.Pause
	Span     Span
	Activity []reconcile.Activity
	// Repaired counts the orders of [Span.RepairedFilter].
	Repaired int64
}

// A Span is the time that the chart covers.
type Span struct {
	Name string
	bar  time.Duration
	bars int
}

// Spans lists the spans on offer.
var Spans = []Span{{"6h", reconcile.ActivitySlot, 24}, {"24h", time.Hour, 24}, {"7d", 4 * time.Hour, 42}}

// SpanNamed returns a span, or else a day.
func SpanNamed(name string) Span {
	if i := slices.IndexFunc(Spans, func(s Span) bool { return s.Name == name }); i >= 0 {
		return Spans[i]
	}
	return Spans[1]
}

// Bounds returns the span that ends with the present bar. Bars start on the reader's own hours.
func (s Span) Bounds(r i18n.Reader) (from, to reconcile.Instant) {
	_, seconds := r.Now.In(r.Zone).Zone()
	offset := time.Duration(seconds) * time.Second
	to = reconcile.InstantOf(r.Now.Add(offset).Truncate(s.bar).Add(s.bar - offset))
	return to.Add(-s.bar * time.Duration(s.bars)), to
}

// URL is the address of the overview with this span.
func (s Span) URL() string { return "/?span=" + s.Name }

// chart leaves its totals without links, since no list selects by when an order settled.
func (v Overview) chart(ctx context.Context) views.Chart {
	from, _ := v.Span.Bounds(i18n.From(ctx))
	milestones := []reconcile.Milestone{reconcile.MilestoneCompleted, reconcile.MilestoneCanceled, reconcile.MilestoneStuck}
	chart := views.Chart{Label: i18n.T(ctx, "overview.chart"), Series: []views.Series{
		{Name: i18n.Word(ctx, reconcile.Completed), Tone: views.Settled},
		{Name: i18n.Word(ctx, reconcile.Canceled), Tone: views.Neutral},
		{Name: i18n.T(ctx, "overview.became_stuck"), Tone: views.Unknown},
	}}
	for start := from; len(chart.Bars) < v.Span.bars; start = start.Add(v.Span.bar) {
		bar := views.Bar{
			Label: i18n.Local(ctx, start).Format("15:04"), Values: make([]int64, len(milestones)),
			URL: views.ListURL(reconcile.Filter{From: start, To: start.Add(v.Span.bar)}),
		}
		if v.Span.bar > time.Hour {
			bar.Label = i18n.Date(ctx, start) + " " + bar.Label
		}
		chart.Bars = append(chart.Bars, bar)
	}
	for _, a := range v.Activity {
		bar, series := int(a.Slot.Sub(from)/v.Span.bar), slices.Index(milestones, a.Milestone)
		if series >= 0 && a.Slot >= from && bar < len(chart.Bars) {
			chart.Bars[bar].Values[series] += a.Orders
		}
	}
	return chart
}

// RepairedFilter selects the orders of a span that were repaired without anyone.
func (s Span) RepairedFilter(r i18n.Reader) reconcile.Filter {
	from, _ := s.Bounds(r)
	return reconcile.Filter{Repaired: true, From: from}
}

func (v Overview) repaired(ctx context.Context) string {
	span := i18n.T(ctx, "span."+v.Span.Name)
	if v.Repaired > MaxCounted {
		return i18n.T(ctx, "overview.repaired_over", MaxCounted, span)
	}
	return i18n.T(ctx, "overview.repaired", v.Repaired, span)
}

// trouble tells of the provider that matters most: one that is failing, or else one that is paused.
func (v Overview) trouble(ctx context.Context) string {
	for _, h := range v.Health {
		if h.Holdback == reconcile.HeldDown || h.Holdback == reconcile.HeldCredentials {
			return i18n.Sentences(ctx, failing(ctx, stepOf(h), h.Destination, h.Since), nextProbe(ctx, h))
		}
	}
	// Breakers are per process, so another replica may be the only one to have seen the outage.
	for _, group := range v.groups() {
		if group.Cause == reconcile.CauseProviderDown {
			return failing(ctx, group.Step, group.Provider, group.oldest)
		}
	}
	if len(v.Pauses) > 0 {
		return i18n.T(ctx, "overview.paused", v.Pauses[0].Provider, i18n.Clock(ctx, v.Pauses[0].Until))
	}
	return ""
}

func failing(ctx context.Context, step reconcile.Step, provider string, since reconcile.Instant) string {
	route := i18n.T(ctx, "route."+string(step))
	if telling(provider) != "" {
		route = i18n.T(ctx, "overview.route_at", route, provider)
	}
	return i18n.T(ctx, "overview.failing", route, i18n.Clock(ctx, since))
}

func (v Overview) tone(ctx context.Context) views.Tone {
	switch needPerson, healing := v.Backlog.Count(); {
	case needPerson > 0:
		return views.Person
	case v.trouble(ctx) != "":
		return views.Unknown
	case healing > 0:
		return views.Progress
	default:
		return views.Settled
	}
}

func (v Overview) cards(ctx context.Context) []views.Figure {
	needPerson, healing := v.Backlog.Count()
	count := func(who reconcile.Attention, n int64, tone views.Tone, detail string) views.Figure {
		return views.Figure{
			Label: i18n.Word(ctx, who), Values: []string{i18n.Number(ctx, n)}, Detail: detail,
			Tone: toneIf(n > 0, tone), URL: views.ListURL(reconcile.Filter{Attention: who}),
		}
	}
	deadline := views.Figure{
		Label: i18n.T(ctx, "overview.deadline"), Values: []string{"–"}, Detail: i18n.T(ctx, "overview.no_deadline"),
		URL: string(views.Stuck),
	}
	if at := v.Backlog.NextDeadline; at != 0 && at < reconcile.Never {
		deadline.Values, deadline.Detail = []string{i18n.Relative(ctx, at)}, i18n.Exact(ctx, at)
	}
	return []views.Figure{
		count(reconcile.OnlyPerson, needPerson, views.Person, i18n.T(ctx, "overview.person_detail")),
		count(reconcile.OnlyHealing, healing, views.Progress, i18n.T(ctx, "overview.healing_detail")),
		v.exposed(ctx, reconcile.ExposureHeld), v.exposed(ctx, reconcile.ExposureCharged), deadline,
	}
}

func toneIf(wanted bool, tone views.Tone) views.Tone {
	if wanted {
		return tone
	}
	return views.Neutral
}

func (v Overview) exposed(ctx context.Context, exposure reconcile.Exposure) views.Figure {
	money, orders := sums{}, int64(0)
	for _, t := range v.Backlog.Tallies {
		if t.Exposure == exposure {
			money[t.Currency] += t.Amount
			orders += t.Orders
		}
	}
	figure := views.Figure{
		Label: i18n.T(ctx, "exposure."+string(exposure)), Values: money.lines(ctx),
		Detail: i18n.T(ctx, "overview.in_orders", orders), URL: views.ListURL(reconcile.Filter{Exposure: exposure}),
	}
	if orders == 0 {
		figure.Values, figure.Detail = []string{"–"}, i18n.T(ctx, "overview.in_no_orders")
	}
	return figure
}

// A group is the stuck orders that share a cause, a provider and a step.
type group struct {
	reconcile.Filter
	orders, needPerson int64
	money              sums
	oldest             reconcile.Instant
}

// groups folds the backlog: what needs a person first, and then the gravest.
func (v Overview) groups() []*group {
	var groups []*group
	for _, t := range v.Backlog.Tallies {
		filter := reconcile.Filter{Cause: t.Cause, Provider: t.Provider, Step: t.Step}
		i := slices.IndexFunc(groups, func(g *group) bool { return g.Filter == filter })
		if i < 0 {
			i, groups = len(groups), append(groups, &group{Filter: filter, money: sums{}, oldest: t.Oldest})
		}
		groups[i].orders += t.Orders
		groups[i].money[t.Currency] += t.Amount
		if t.NeedsPerson {
			groups[i].needPerson += t.Orders
		}
	}
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(
			cmp.Compare(min(b.needPerson, 1), min(a.needPerson, 1)),
			cmp.Compare(slices.Index(reconcile.Causes, a.Cause), slices.Index(reconcile.Causes, b.Cause)),
			cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Step, b.Step),
		)
	})
	return groups
}
