package console

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"unstuck/reconcile"
	"unstuck/views"
	"unstuck/views/i18n"
	"unstuck/web/guard"
)

func (con *Console) showProblem(c echo.Context, problem guard.Problem) error {
	ctx := Context(c)
	title, help := problemKeys(problem.Status)
	title, help = i18n.T(ctx, title), i18n.T(ctx, help)
	switch {
	case problem.Code == reconcile.DeniedInvalid, problem.Status == http.StatusRequestEntityTooLarge:
		help = i18n.Restate(ctx, problem.Detail) // only this names the field and the fix
	case problem.Code != "" && problem.Status == http.StatusConflict:
		help = i18n.Word(ctx, problem.Code)
	}
	return con.Render(c, problem.Status, views.Page{Title: title, Body: views.Problem(title, help)})
}

func problemKeys(status int) (title, help string) {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return "error.forbidden", "error.forbidden_help"
	case status == http.StatusNotFound:
		return "error.not_found", "error.not_found_help"
	case status == http.StatusConflict:
		return "error.conflict", "error.invalid_help"
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		return "error.busy", "error.busy_help"
	case status < http.StatusInternalServerError:
		return "error.invalid", "error.invalid_help"
	default:
		return "error.internal", "error.internal_help"
	}
}
