// Package alertview puts alerts into words, for their channels and for the settings page.
package alertview

import (
	"context"
	"net/url"
	"strings"

	"unstuck/reconcile"
	"unstuck/reconcile/alert"
	"unstuck/views"
	"unstuck/views/i18n"
)

// Words writes a message for the context's reader. Its link starts with the console's address.
func Words(ctx context.Context, m alert.Message, console string) alert.Words {
	incident, console := m.Incident, strings.TrimSuffix(console, "/")
	switch m.Type {
	case alert.Test:
		return alert.Words{Title: i18n.T(ctx, "alert.test_title"), Body: i18n.T(ctx, "alert.test_body"), Link: console + string(views.Settings)}
	case alert.Cleared:
		return alert.Words{
			Title: i18n.T(ctx, "alert.all_clear", title(ctx, incident.Condition, "alert.over.")),
			Body:  i18n.T(ctx, "alert.lasted", i18n.Exact(ctx, incident.Since), i18n.Duration(ctx, incident.ClearAt.Sub(incident.Since))),
			Link:  console + path(incident.Topic),
		}
	default:
		return alert.Words{
			Title: title(ctx, incident.Condition, "alert.title."),
			Body:  i18n.Join("\n", figures(ctx, incident.Condition), i18n.T(ctx, "alert.since", i18n.Exact(ctx, incident.Since)), advice(ctx, incident.Condition)),
			Link:  console + path(incident.Topic),
		}
	}
}

func title(ctx context.Context, c alert.Condition, prefix string) string {
	key := prefix + string(c.Kind)
	switch {
	case c.Kind == alert.NeedsPerson:
		return i18n.T(ctx, key, i18n.Word(ctx, c.Cause))
	case c.Cause == reconcile.CauseCredentialsRefused:
		return i18n.T(ctx, prefix+string(c.Cause), c.Subject)
	case c.Subject != "":
		return i18n.T(ctx, key, c.Subject)
	default:
		return i18n.T(ctx, key)
	}
}

func figures(ctx context.Context, c alert.Condition) string {
	amounts := make([]string, len(c.Money))
	for i, money := range c.Money {
		amounts[i] = i18n.Money(ctx, money)
	}
	key := "alert.orders"
	if c.Kind == alert.StatementMismatch {
		key = "alert.differences"
	} else if c.Kind == alert.DeliveriesFailing && c.Count >= reconcile.MaxCounted {
		key = "alert.at_least"
	}
	return i18n.T(ctx, key, c.Count, strings.Join(amounts, " + "))
}

func advice(ctx context.Context, c alert.Condition) string {
	if c.Cause != "" {
		return i18n.T(ctx, "advice."+string(c.Cause))
	}
	return i18n.T(ctx, "alert.advice."+string(c.Kind))
}

func path(topic alert.Topic) string {
	switch topic.Kind {
	case alert.NeedsPerson:
		return views.ListURL(reconcile.Filter{Attention: reconcile.OnlyPerson, Cause: reconcile.Cause(topic.Subject)})
	case alert.ProviderDown:
		return views.ListURL(reconcile.Filter{Attention: reconcile.AnyStuck, Provider: topic.Subject})
	case alert.HoldExpiring:
		return views.ListURL(reconcile.Filter{Cause: reconcile.CauseHoldExpiring})
	case alert.DeliveriesFailing:
		return string(views.Notifications)
	default:
		return views.URL(string(views.Statements), url.Values{"provider": {topic.Subject}})
	}
}

// ChannelName is what people call a channel.
func ChannelName(ctx context.Context, channel string) string {
	return i18n.T(ctx, "alert.channel."+channel)
}
