package pages

import (
	"context"

	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/i18n"
)

// Overview answers: must I act?
type Overview struct {
	Backlog reconcile.Backlog
	Health  []reconcile.RouteHealth
	Pauses  []reconcile.Pause
	Period  Period
	// Counts has, for each of the period's filters, the orders in each bar.
	Counts [][]int64
}

// trouble tells of the provider that matters most: one that is failing, or else one that is paused.
func (v Overview) trouble(ctx context.Context) string {
	for _, h := range v.Health {
		if h.Holdback == reconcile.HeldDown || h.Holdback == reconcile.HeldCredentials {
			return i18n.Sentences(ctx, failing(ctx, stepOf(h), h.Destination, h.Since), nextProbe(ctx, h))
		}
	}
	// Breakers are per process, so another replica may be the only one to have seen the outage.
	for _, group := range groupsOf(v.Backlog) {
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
