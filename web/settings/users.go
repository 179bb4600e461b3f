package settings

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/views/settingsview"
	"unstuck/web/guard"
)

func readDraft(c echo.Context) settingsview.Draft {
	return settingsview.Draft{Name: c.FormValue("name"), Role: reconcile.Role(c.FormValue("role"))}
}

func (p pages) showUsers(c echo.Context) error {
	return p.renderUsers(c, http.StatusOK, settingsview.Draft{Role: reconcile.Viewer})
}

func (p pages) renderUsers(c echo.Context, status int, draft settingsview.Draft) error {
	users, err := p.Access.Users(c.Request().Context())
	if err != nil {
		return err
	}
	return p.render(c, status, settingsview.UsersPath, settingsview.UsersPage(users, draft))
}

func (p pages) addUser(c echo.Context) (err error) {
	draft := readDraft(c)
	refusal := p.Access.AddUser(c.Request().Context(), guard.Actor(c), draft.Name, draft.Role, c.FormValue("password"))
	if draft.Problem, err = explain(c, refusal); draft.Problem != "" {
		return p.renderUsers(c, guard.ProblemOf(refusal).Status, draft)
	}
	return report(c, settingsview.UsersPath, err, "settings.user_added", draft.Name)
}

func (p pages) showUser(c echo.Context) error {
	user, err := p.Access.User(c.Request().Context(), c.QueryParam("name"))
	if err != nil {
		return err
	}
	account, err := p.account(c, user)
	if err != nil {
		return err
	}
	return p.render(c, http.StatusOK, settingsview.UsersPath, settingsview.UserPage(account))
}

func (p pages) setRole(c echo.Context) error {
	draft, actor := readDraft(c), guard.Actor(c)
	err := p.Access.SetRole(c.Request().Context(), actor, draft.Name, draft.Role)
	back := settingsview.UserURL(draft.Name)
	if err == nil && draft.Name == actor.Name && draft.Role != reconcile.Admin {
		back = settingsview.AccountPath // the user's page is now out of reach
	}
	return report(c, back, err, "settings.role_changed")
}

func (p pages) setPassword(c echo.Context) error {
	name := c.FormValue("name")
	err := p.Access.SetPassword(c.Request().Context(), guard.Actor(c), name, c.FormValue("password"))
	return report(c, settingsview.UserURL(name), err, "settings.password_set")
}

func (p pages) setDisabled(disabled bool) echo.HandlerFunc {
	success := "settings.user_enabled"
	if disabled {
		success = "settings.user_disabled"
	}
	return func(c echo.Context) error {
		name := c.FormValue("name")
		err := p.Access.SetDisabled(c.Request().Context(), guard.Actor(c), name, disabled)
		return report(c, settingsview.UserURL(name), err, success, name)
	}
}

func (p pages) endSession(c echo.Context) error {
	name := c.FormValue("name")
	err := p.Access.EndSession(c.Request().Context(), guard.Actor(c), name, c.FormValue("session"))
	return report(c, settingsview.UserURL(name), err, "settings.session_ended")
}

func (p pages) confirmRemoval(c echo.Context) error {
	user, err := p.Access.User(c.Request().Context(), c.QueryParam("name"))
	if err != nil {
		return err
	}
	return p.renderAlone(c, http.StatusOK, settingsview.ConfirmRemoval(user.Name))
}

func (p pages) removeUser(c echo.Context) error {
	name := c.FormValue("name")
	err := p.Access.RemoveUser(c.Request().Context(), guard.Actor(c), name)
	return report(c, settingsview.UsersPath, err, "settings.user_removed", name)
}
