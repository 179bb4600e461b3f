package access

import "unstuck/reconcile"

// A Refusal is a [reconcile.Error] with a code, by which a page finds its own words for it.
type Refusal struct {
	Code   string
	denied *reconcile.Error
}

func (r *Refusal) Error() string { return r.denied.Message }

func (r *Refusal) Unwrap() error { return r.denied }

func refusal(code string, denial reconcile.Denial, format string, args ...any) *Refusal {
	return &Refusal{Code: code, denied: reconcile.Deny(denial, format, args...)}
}

// The refusals.
var (
	ErrNeedsAdmin = refusal("needs_admin", reconcile.DeniedRole, "only an admin may manage users and tokens")
	ErrBadName    = refusal("bad_name", reconcile.DeniedInvalid,
		"a name is 1 to %d letters, digits and . _ - + @, and starts with a letter or digit", MaxName)
	ErrNameTaken   = refusal("name_taken", reconcile.DeniedInvalid, "that name is taken; choose another")
	ErrUserRole    = refusal("user_role", reconcile.DeniedInvalid, "a user's role is viewer, operator, manager or admin")
	ErrTokenRole   = refusal("token_role", reconcile.DeniedInvalid, "a token's role is shop, viewer, operator, manager or admin")
	ErrBadPassword = refusal("bad_password", reconcile.DeniedInvalid,
		"a password is %d to %d characters long", MinPassword, MaxPassword)
	ErrNoUser    = refusal("no_user", reconcile.DeniedNotFound, "there is no user of that name")
	ErrNoToken   = refusal("no_token", reconcile.DeniedNotFound, "there is no token of that name")
	ErrLastAdmin = refusal("last_admin", reconcile.DeniedInvalid,
		"the last admin cannot be removed, disabled or lowered; make another admin first")
	ErrFederated = refusal("federated", reconcile.DeniedInvalid,
		"this user's role and password come from the single sign-on provider; change them there")
	ErrWrongPassword = refusal("wrong_password", reconcile.DeniedInvalid, "the name or the password is wrong")
	ErrThrottled     = refusal("throttled", reconcile.DeniedOverloaded,
		"too many wrong passwords; try again in %.0f minutes", GuessWindow.Minutes())
	ErrBusy      = refusal("busy", reconcile.DeniedOverloaded, "too many sign-ins at once; try again in a moment")
	ErrLinkSpent = refusal("link_spent", reconcile.DeniedInvalid, "this sign-in link has been used or has expired")
	ErrNoGroup   = refusal("no_group", reconcile.DeniedRole, "none of this account's groups has a role here")
	ErrDisabled  = refusal("disabled", reconcile.DeniedRole, "this user is disabled")
)

// Refusals lists every refusal.
var Refusals = []*Refusal{
	ErrNeedsAdmin, ErrBadName, ErrNameTaken, ErrUserRole, ErrTokenRole, ErrBadPassword, ErrNoUser, ErrNoToken,
	ErrLastAdmin, ErrFederated, ErrWrongPassword, ErrThrottled, ErrBusy, ErrLinkSpent, ErrNoGroup, ErrDisabled,
}
