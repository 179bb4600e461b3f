// Package alert tells people of incidents: once when each begins, and once when it is over. It
// reads them from the database and keeps its own state there, so any process may take a turn.
// See docs/alerts.md.
package alert

import (
	"crypto/rand"
	"slices"
	"time"

	"unstuck/reconcile"
)

// The bounds of what is kept for a channel that is failing.
const (
	MaxMessages   = 200
	MaxMessageAge = 72 * time.Hour
)

// A Kind is a kind of incident.
type Kind string

// The kinds, with what their subject is.
const (
	NeedsPerson       Kind = "needs_person"  // the cause
	ProviderDown      Kind = "provider_down" // the provider
	HoldExpiring      Kind = "hold_expiring"
	DeliveriesFailing Kind = "deliveries_failing"
	StatementMismatch Kind = "statement_mismatch" // the provider
)

// Kinds lists every kind.
var Kinds = []Kind{NeedsPerson, ProviderDown, HoldExpiring, DeliveriesFailing, StatementMismatch}

// A Topic is what an incident is about. There is one incident at most for each.
type Topic struct {
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject,omitzero"`
}

// A Condition is something that is wrong.
type Condition struct {
	Topic
	// Cause is the gravest among its orders, where they have one.
	Cause reconcile.Cause `json:"cause,omitzero"`
	// Count is of orders, or of a statement's differences.
	Count int64 `json:"count"`
	// Money has one amount for each currency, in their order.
	Money []reconcile.Money `json:"money"`
	Since reconcile.Instant `json:"since"`
}

// An Incident is a condition that is being watched. People hear of it only if it lasts.
type Incident struct {
	Condition
	ID string `json:"id"`
	// Told is set once its alert has been posted.
	Told bool `json:"told,omitzero"`
	// SeenAt is when orders last showed it, and ClearAt since when it has seemed over.
	SeenAt  reconcile.Instant `json:"seen_at"`
	ClearAt reconcile.Instant `json:"clear_at,omitzero"`
}

// A Type is what a message says of its incident.
type Type string

// The types of message.
const (
	Opened  Type = "alert.opened"
	Cleared Type = "alert.cleared"
	Test    Type = "alert.test"
)

// A Message is an alert or an all-clear. A test has no incident.
type Message struct {
	Number   int64             `json:"number"`
	Type     Type              `json:"type"`
	At       reconcile.Instant `json:"at"`
	Incident Incident          `json:"incident"`
}

// ID is the same on every attempt, and in every channel.
func (m Message) ID() string { return m.Incident.ID + "_" + string(m.Type[len("alert."):]) }

// Progress is how far one channel has got.
type Progress struct {
	// Sent is the number of the last message that it took, at SentAt.
	Sent   int64             `json:"sent"`
	SentAt reconcile.Instant `json:"sent_at,omitzero"`
	// Joined is the number of the last message that was posted before the channel was set up.
	Joined int64 `json:"joined,omitzero"`
	// FreeAt is when a claim on it, or the pause after a failure, ends.
	FreeAt   reconcile.Instant `json:"free_at,omitzero"`
	Failures int               `json:"failures,omitzero"`
	Error    string            `json:"error,omitzero"`
}

// A Board is all the state of alerts. It is saved whole, fenced by its version.
type Board struct {
	Version   int64               `json:"-"`
	Incidents []Incident          `json:"incidents"`
	Posted    int64               `json:"posted"`
	Messages  []Message           `json:"messages"`
	Channels  map[string]Progress `json:"channels"`
}

// Open lists the incidents that people have been told of, and that are not over.
func (b *Board) Open() []Incident {
	return slices.DeleteFunc(slices.Clone(b.Incidents), func(i Incident) bool { return !i.Told })
}

// Owed lists the messages that a channel has yet to take, oldest first.
func (b *Board) Owed(channel string) []Message {
	progress, known := b.Channels[channel]
	return slices.DeleteFunc(slices.Clone(b.Messages), func(m Message) bool {
		return !known || m.Number <= progress.Sent || m.Number <= progress.Joined && !b.stands(m)
	})
}

// stands reports whether a message is the alert of an incident that is not over.
func (b *Board) stands(m Message) bool {
	incident := b.incident(m.Incident.Topic)
	return incident != nil && incident.ID == m.Incident.ID
}

func (b *Board) incident(topic Topic) *Incident {
	if i := slices.IndexFunc(b.Incidents, func(i Incident) bool { return i.Topic == topic }); i >= 0 {
		return &b.Incidents[i]
	}
	return nil
}

func (b *Board) told(topic Topic) bool {
	incident := b.incident(topic)
	return incident != nil && incident.Told
}

// join adds a channel that is new. Of the past, it is owed the alerts that stand.
func (b *Board) join(channel string) (isNew bool) {
	if _, known := b.Channels[channel]; known {
		return false
	}
	if b.Channels == nil {
		b.Channels = map[string]Progress{}
	}
	b.Channels[channel] = Progress{Joined: b.Posted}
	return true
}

func (b *Board) post(t Type, incident Incident, now reconcile.Instant) {
	b.Posted++
	b.Messages = append(b.Messages, Message{b.Posted, t, now, incident})
	b.Messages = b.Messages[max(len(b.Messages)-MaxMessages, 0):]
}

func (b *Board) dropOldMessages(now reconcile.Instant) (dropped bool) {
	had := len(b.Messages)
	b.Messages = slices.DeleteFunc(b.Messages, func(m Message) bool { return now.Sub(m.At) > MaxMessageAge && !b.stands(m) })
	return len(b.Messages) < had
}

// advance folds in what was seen, and posts the messages that are due.
func (b *Board) advance(seen survey, timing Timing, now reconcile.Instant) {
	for _, condition := range seen.conditions {
		incident := b.incident(condition.Topic)
		if incident == nil {
			b.Incidents = append(b.Incidents, Incident{ID: newID(), Condition: condition})
			incident = &b.Incidents[len(b.Incidents)-1]
		}
		condition.Since = min(condition.Since, incident.Since)
		incident.Condition, incident.SeenAt, incident.ClearAt = condition, now, 0
		if !incident.Told && now.Sub(incident.Since) >= timing.patience(incident.Kind) {
			incident.Told = true
			b.post(Opened, *incident, now)
		}
	}
	var kept []Incident
	for _, incident := range b.Incidents {
		switch {
		case seen.find(incident.Topic) != nil:
		case slices.Contains(seen.unproven, incident.Topic):
			incident.ClearAt = 0
		case !incident.Told:
			continue
		case incident.ClearAt == 0:
			incident.ClearAt = now
		}
		if incident.ClearAt != 0 && now.Sub(incident.ClearAt) >= timing.ClearAfter {
			b.post(Cleared, incident, now)
			continue
		}
		kept = append(kept, incident)
	}
	b.Incidents = kept
}

func newID() string { return "inc_" + rand.Text() }
