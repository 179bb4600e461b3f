// Package settings serves the pages of the policy in force, one's own account, users and API tokens.
package settings

import (
	"context"
	"errors"
	"net/http"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/reconcile/access"
	"unstuck/views"
	"unstuck/views/i18n"
	"unstuck/views/settingsview"
	"unstuck/views/signinview"
	"unstuck/web/console"
	"unstuck/web/guard"
)

// An Engine tells the policy in force. [reconcile.Engine] is one.
type Engine interface {
	Policy() reconcile.Policy
	Providers() []string
	Profile(provider string) (reconcile.Profile, bool)
	Subscriptions() []reconcile.Subscription
}

// A Panel is one more part of the policy page, such as the alerts. Its context is the reader's.
type Panel func(ctx context.Context, reader reconcile.Actor) (templ.Component, error)

// Config is what the pages are made of. Panels is optional.
type Config struct {
	Console *console.Console
	Access  *access.Service
	Engine  Engine
	Panels  []Panel
}

type pages struct{ Config }

// Mount adds /settings and the pages below it.
func Mount(routes *guard.Routes, config Config) {
	p := pages{config}
	anyone, admin := routes.Console(reconcile.Viewer), routes.Console(reconcile.Admin)
	anyone.GET(settingsview.PolicyPath, p.showPolicy)
	anyone.GET(settingsview.AccountPath, p.showAccount)
	anyone.POST(settingsview.AccountPath+"/password", p.changePassword)
	anyone.POST(settingsview.AccountPath+"/sign-out", p.endOwnSession)

	admin.GET(settingsview.UsersPath, p.showUsers)
	admin.POST(settingsview.UsersPath, p.addUser)
	admin.GET(settingsview.UserPath, p.showUser)
	admin.POST(settingsview.UserPath+"/role", p.setRole)
	admin.POST(settingsview.UserPath+"/password", p.setPassword)
	admin.POST(settingsview.UserPath+"/disable", p.setDisabled(true))
	admin.POST(settingsview.UserPath+"/enable", p.setDisabled(false))
	admin.POST(settingsview.UserPath+"/sign-out", p.endSession)
	admin.GET(settingsview.UserPath+"/remove", p.confirmRemoval)
	admin.POST(settingsview.UserPath+"/remove", p.removeUser)

	admin.GET(settingsview.TokensPath, p.showTokens)
	admin.POST(settingsview.TokensPath, p.addToken)
	admin.POST(settingsview.EnablePath, p.enableToken)
	admin.GET(settingsview.RevokePath, p.confirmRevocation)
	admin.POST(settingsview.RevokePath, p.revokeToken)
}

func (p pages) render(c echo.Context, status int, tab string, body templ.Component) error {
	return p.renderAlone(c, status, settingsview.Tabbed(guard.Actor(c).Role, tab, body))
}

func (p pages) renderAlone(c echo.Context, status int, body templ.Component) error {
	return p.Console.Render(c, status, views.Page{Title: i18n.T(console.Context(c), "nav.settings"), Section: views.Settings, Body: body})
}

// explain returns the words for a refusal, and any other error as it is.
func explain(c echo.Context, err error) (string, error) {
	if refusal, ok := errors.AsType[*access.Refusal](err); ok {
		return signinview.Explain(console.Context(c), refusal), nil
	}
	return "", err
}

// report leads to a page that tells of the refusal in err, or else of success.
func report(c echo.Context, to string, err error, successKey string, args ...any) error {
	if err == nil {
		return console.Redirect(c, to, views.Settled, i18n.T(console.Context(c), successKey, args...))
	}
	problem, err := explain(c, err)
	if err != nil {
		return err
	}
	return console.Redirect(c, to, views.Person, problem)
}

func (p pages) showPolicy(c echo.Context) error {
	policy := settingsview.Policy{Policy: p.Engine.Policy(), Subscriptions: p.Engine.Subscriptions()}
	for _, name := range p.Engine.Providers() {
		if profile, known := p.Engine.Profile(name); known {
			policy.Providers = append(policy.Providers, settingsview.Provider{Name: name, Profile: profile})
		}
	}
	for _, panel := range p.Panels {
		component, err := panel(console.Context(c), guard.Actor(c))
		if err != nil {
			return err
		}
		policy.Panels = append(policy.Panels, component)
	}
	return p.render(c, http.StatusOK, settingsview.PolicyPath, settingsview.PolicyPage(policy))
}

func (p pages) account(c echo.Context, user access.User) (settingsview.Account, error) {
	sessions, err := p.Access.Sessions(c.Request().Context(), user.Name)
	return settingsview.Account{User: user, Sessions: sessions, ThisSession: guard.Session(c).ID}, err
}

func (p pages) showAccount(c echo.Context) error {
	account, err := p.account(c, guard.Session(c).User)
	if err != nil {
		return err
	}
	return p.render(c, http.StatusOK, settingsview.AccountPath, settingsview.AccountPage(account))
}

func (p pages) changePassword(c echo.Context) error {
	password := c.FormValue("password")
	if password != c.FormValue("again") {
		return console.Redirect(c, settingsview.AccountPath, views.Person, i18n.T(console.Context(c), "settings.passwords_differ"))
	}
	err := p.Access.ChangePassword(c.Request().Context(), guard.Session(c), c.FormValue("current"), password)
	if errors.Is(err, access.ErrWrongPassword) {
		return console.Redirect(c, settingsview.AccountPath, views.Person, i18n.T(console.Context(c), "settings.current_wrong"))
	}
	return report(c, settingsview.AccountPath, err, "settings.password_changed")
}

func (p pages) endOwnSession(c echo.Context) error {
	actor := guard.Actor(c)
	err := p.Access.EndSession(c.Request().Context(), actor, actor.Name, c.FormValue("session"))
	return report(c, settingsview.AccountPath, err, "settings.session_ended")
}
