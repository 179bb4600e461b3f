package access

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"unstuck/reconcile"
)

// GuessWindow is how long wrong passwords are counted, from the first of them.
const GuessWindow = 15 * time.Minute

// The wrong passwords allowed in one window. A browser that has signed in as the user before is
// held only to a count of its own, so nothing that a stranger does can lock it out.
const (
	// guessesPerClient is for one name from one address, or from one remembered browser.
	guessesPerClient = 10
	// guessesPerAddress stops one address from trying every name.
	guessesPerAddress = 100
	// guessesPerName stops many addresses from trying one name.
	guessesPerName = 100
)

// An allowance is the most wrong passwords that may be counted under a hash.
type allowance struct {
	hash string
	most int
}

func strangerAllowances(name, address string) []allowance {
	// One subscriber has a whole IPv6 /64.
	if ip, err := netip.ParseAddr(address); err == nil && ip.Unmap().Is6() {
		address = netip.PrefixFrom(ip, 64).Masked().String()
	}
	return []allowance{
		{digest("client " + address + " " + name), guessesPerClient},
		{digest("address " + address), guessesPerAddress},
		{digest("name " + name), guessesPerName},
	}
}

func (s *Service) checkAllowances(ctx context.Context, r Reader, allowances []allowance) error {
	for _, a := range allowances {
		if guesses, err := r.Guesses(ctx, a.hash, s.now()); err != nil || guesses >= a.most {
			return cmp.Or[error](err, ErrThrottled)
		}
	}
	return nil
}

// countGuess counts a guess before it is judged, so that guesses made at once cannot overrun an
// allowance. A throttled guess writes nothing, so a flood of them does not delay checkouts.
func (s *Service) countGuess(ctx context.Context, allowances []allowance) error {
	if err := s.checkAllowances(ctx, s.store.Access(), allowances); err != nil {
		return err
	}
	return s.store.ChangeAccess(ctx, func(tx Tx) error {
		if err := s.checkAllowances(ctx, tx, allowances); err != nil {
			return err
		}
		for _, a := range allowances {
			if err := tx.CountGuess(ctx, a.hash, s.now(), s.now().Add(GuessWindow)); err != nil {
				return err
			}
		}
		return nil
	})
}

// withPassword runs audited work if password is that of an active user. A wrong password, an
// unknown name and a disabled user all take the same steps, and get the same answer.
func (s *Service) withPassword(ctx context.Context, entry *reconcile.AuditEntry, name, password string,
	allowances []allowance, work func(tx Tx, user User) error,
) error {
	if err := s.countGuess(ctx, allowances); err != nil {
		return err
	}
	checked, _, err := s.store.Access().User(ctx, name)
	if err != nil {
		return err
	}
	matches, err := s.hasher.matches(ctx, password, checked.PasswordHash)
	if err != nil {
		return err
	}
	// Hanging up must not keep a guess out of the audit log.
	ctx = context.WithoutCancel(ctx)
	return s.audited(ctx, entry, func(tx Tx) error {
		user, _, err := tx.User(ctx, name)
		if err != nil {
			return err
		}
		// A name that is nobody's is not recorded: it is often a password in the wrong field.
		entry.Target = user.Name
		if !matches || !user.active() || user.PasswordHash != checked.PasswordHash {
			return ErrWrongPassword
		}
		for _, a := range allowances {
			if err := tx.UncountGuess(ctx, a.hash); err != nil {
				return err
			}
		}
		return work(tx, user)
	})
}
