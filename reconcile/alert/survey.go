package alert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"unstuck/reconcile"
)

const (
	// A provider's last answers are looked for in its newest orders, created from a little before
	// its trouble on.
	witnesses       = 50
	witnessLookback = time.Hour
	// silenceLimit ends the incident of a provider that nobody calls any more.
	silenceLimit = 24 * time.Hour
	// silentOrders is how many orders must wait in vain: one may just be a bad order.
	silentOrders = 2
	// catchUp is how long an outage's orders get to come out of their pauses, before they count
	// as needing a person.
	catchUp = 15 * time.Minute
)

// A Share is a part of a condition in one currency.
type Share struct {
	Subject string
	Count   int64
	reconcile.Money
}

// A survey is one look at the database.
type survey struct {
	conditions []Condition
	// unproven are the outages that no order shows any more, and that are not known to be over.
	unproven []Topic
}

func (s *survey) find(topic Topic) *Condition {
	if i := slices.IndexFunc(s.conditions, func(c Condition) bool { return c.Topic == topic }); i >= 0 {
		return &s.conditions[i]
	}
	return nil
}

func (s *survey) add(topic Topic, count int64, money reconcile.Money, since reconcile.Instant) *Condition {
	c := s.find(topic)
	if c == nil {
		s.conditions = append(s.conditions, Condition{Topic: topic, Since: since})
		c = &s.conditions[len(s.conditions)-1]
	}
	c.Count, c.Since = c.Count+count, min(c.Since, since)
	c.Money = reconcile.AddMoney(c.Money, money)
	return c
}

func (s *Service) survey(ctx context.Context, board *Board, now reconcile.Instant) (seen survey, err error) {
	backlog, err := s.Store.Backlog(ctx)
	if err != nil {
		return seen, err
	}
	down, err := s.providersDown(ctx, backlog, now)
	if err != nil {
		return seen, err
	}
	seen.addBacklog(backlog, down, board, now)
	differences, err := s.Store.StatementDifferences(ctx)
	if err != nil {
		return seen, err
	}
	for _, share := range differences {
		seen.add(Topic{StatementMismatch, share.Subject}, share.Count, share.Money, now)
	}
	if err := s.surveyOutbox(ctx, &seen, board, now); err != nil {
		return seen, err
	}
	for _, incident := range board.Incidents {
		if incident.Kind != ProviderDown || seen.find(incident.Topic) != nil {
			continue
		}
		// A quiet shop's orders may all have timed out, which is no recovery.
		answered, failed, err := s.lastCalls(ctx, incident.Subject, incident.Since)
		if err != nil {
			return seen, err
		}
		if answered < min(failed, incident.SeenAt) && now.Sub(failed) < silenceLimit {
			seen.unproven = append(seen.unproven, incident.Topic)
		}
	}
	return seen, nil
}

func provesOutage(cause reconcile.Cause) bool {
	return cause == reconcile.CauseProviderDown || cause == reconcile.CauseCredentialsRefused
}

// providersDown also finds those whose breaker never opens, since the shop has too few orders or
// each process too short a life: several orders wait for them, and they have answered nobody since.
func (s *Service) providersDown(ctx context.Context, backlog reconcile.Backlog, now reconcile.Instant) (map[string]bool, error) {
	down, waiting, oldest := map[string]bool{}, map[string]int64{}, map[string]reconcile.Instant{}
	for _, t := range backlog.Tallies {
		down[t.Provider] = down[t.Provider] || provesOutage(t.Cause)
		if t.Cause == reconcile.CauseNoAnswer {
			waiting[t.Provider] += t.Orders
			oldest[t.Provider] = min(cmp.Or(oldest[t.Provider], now), cmp.Or(t.Oldest, now))
		}
	}
	for provider, since := range oldest {
		if down[provider] || waiting[provider] < silentOrders || now.Sub(since) < s.After {
			continue
		}
		answered, failed, err := s.lastCalls(ctx, provider, since)
		if err != nil {
			return nil, err
		}
		down[provider] = failed.Sub(max(answered, since)) >= s.After
	}
	return down, nil
}

// addBacklog counts each stuck order under one topic at most, so that an outage is one incident
// even once its orders need a person.
func (s *survey) addBacklog(backlog reconcile.Backlog, down map[string]bool, board *Board, now reconcile.Instant) {
	for _, t := range backlog.Tallies {
		topic, since := Topic{ProviderDown, t.Provider}, cmp.Or(t.Oldest, now)
		unanswered := t.Cause == reconcile.CauseNoAnswer || t.Cause == reconcile.CauseThrottled
		switch {
		case provesOutage(t.Cause), unanswered && down[t.Provider]:
		case unanswered && t.NeedsPerson && board.told(topic) && now.Sub(board.incident(topic).SeenAt) < catchUp:
			s.unproven = append(s.unproven, topic)
			continue
		case t.Cause == reconcile.CauseHoldExpiring:
			topic = Topic{Kind: HoldExpiring}
		case t.NeedsPerson && t.Cause != reconcile.CauseStatementMismatch:
			topic = Topic{NeedsPerson, string(t.Cause)}
		default:
			continue
		}
		c := s.add(topic, t.Orders, reconcile.Money{Amount: t.Amount, Currency: t.Currency}, since)
		if c.Cause == "" || slices.Index(reconcile.Causes, t.Cause) < slices.Index(reconcile.Causes, c.Cause) {
			c.Cause = t.Cause
		}
	}
}

// surveyOutbox reads the orders' money, which no counter has, only for the alert itself.
func (s *Service) surveyOutbox(ctx context.Context, seen *survey, board *Board, now reconcile.Instant) error {
	topic := Topic{Kind: DeliveriesFailing}
	outbox, err := s.Store.Outbox(ctx)
	if err != nil || outbox.Oldest == 0 {
		return err
	}
	if board.told(topic) {
		// A few notifications that have only just failed do not prolong it.
		if now.Sub(outbox.Oldest) >= s.After {
			seen.conditions = append(seen.conditions, board.incident(topic).Condition)
		}
		return nil
	}
	if now.Sub(outbox.Oldest) < s.patience(DeliveriesFailing) {
		return nil
	}
	shares, err := s.Store.OutboxMoney(ctx)
	for _, share := range shares {
		seen.add(topic, share.Count, share.Money, outbox.Oldest)
	}
	return err
}

// lastCalls returns when a provider last gave a definite answer, and when it last failed to.
func (s *Service) lastCalls(ctx context.Context, provider string, since reconcile.Instant) (answered, failed reconcile.Instant, err error) {
	newest, err := s.Store.Orders(ctx, reconcile.Filter{Provider: provider, From: since.Add(-witnessLookback)}, "", witnesses)
	for _, order := range newest.Rows {
		for _, entry := range order.History {
			if entry.Kind != reconcile.EntryCall || entry.Request == 0 || order.ProviderOf(order.Requests[entry.Request-1].Line) != provider {
				continue
			}
			switch entry.Outcome {
			case reconcile.Done, reconcile.InProgress, reconcile.Refused, reconcile.NotFound:
				answered = max(answered, entry.AnsweredAt)
			default:
				failed = max(failed, entry.AnsweredAt)
			}
		}
	}
	return answered, failed, err
}
