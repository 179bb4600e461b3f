package reconcile

import (
	"context"
	"errors"
	"time"
)

// MaxPause is the longest that a provider can be paused at a time.
const MaxPause = 24 * time.Hour

// The actions that pauses are audited as.
const (
	ActionPause  Action = "provider.pause"
	ActionResume Action = "provider.resume"
)

// Pause holds back every call to a provider for a while. Other servers follow within a second.
func (e *Engine) Pause(ctx context.Context, actor Actor, provider string, length time.Duration, note string) error {
	if length <= 0 || length > MaxPause {
		return Deny(DeniedInvalid, "a pause must last longer than zero, and at most %s", MaxPause)
	}
	return e.setPause(ctx, ActionPause, actor, provider, length, note)
}

// Resume ends a provider's pause.
func (e *Engine) Resume(ctx context.Context, actor Actor, provider string) error {
	return e.setPause(ctx, ActionResume, actor, provider, 0, "")
}

func (e *Engine) setPause(ctx context.Context, action Action, actor Actor, provider string, length time.Duration, note string) error {
	if _, known := e.Profile(provider); !known {
		return Deny(DeniedNotFound, "there is no provider named %q", provider)
	}
	if err := checkProse("the note", note, MaxNote); err != nil {
		return err
	}
	now := e.now()
	entry := AuditEntry{At: now, Actor: actor, Action: action, Target: provider, Note: note}
	if !actor.Role.AtLeast(Manager) {
		entry.Denial = DeniedRole
		return errors.Join(Deny(DeniedRole, "pausing and resuming a provider take the role %s", Manager), e.store.Audit(ctx, entry))
	}
	if err := e.store.SetPause(ctx, Pause{provider, actor.Name, note, now, now.Add(length)}, entry); err != nil {
		return err
	}
	defer e.dispatcher.parkedWork()
	return e.refresh(ctx)
}

func (e *Engine) pauseOf(provider string, now Instant) *Pause {
	pauses := e.shared.Load().pauses
	for i := range pauses {
		if pauses[i].Provider == provider && now < pauses[i].Until {
			return &pauses[i]
		}
	}
	return nil
}
