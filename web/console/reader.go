package console

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"unstuck/views"
	"unstuck/views/i18n"
	"unstuck/web/guard"
)

const (
	languageCookie = "unstuck_language"
	zoneCookie     = "unstuck_zone"
	// deviceZoneCookie is set by the script.
	deviceZoneCookie = "unstuck_device_zone"
	flashCookie      = "unstuck_flash"

	preferenceLifetime = 365 * 24 * time.Hour
	flashLifetime      = time.Minute
	// maxFlash is how many characters of a message fit in a cookie, whatever their script.
	maxFlash = 300
)

// Context returns the request's context, in which package i18n writes for its reader.
func Context(c echo.Context) context.Context {
	reader := i18n.Reader{
		Language: i18n.Match(i18n.Join(",", cookie(c, languageCookie), c.Request().Header.Get("Accept-Language"))),
		Zone:     time.UTC,
		Now:      time.Now(),
	}
	for _, name := range []string{deviceZoneCookie, zoneCookie} {
		if zone, known := loadZone(cookie(c, name)); known {
			reader.Zone = zone
		}
	}
	return i18n.With(c.Request().Context(), reader)
}

func loadZone(name string) (*time.Location, bool) {
	zone, err := time.LoadLocation(name)
	return zone, err == nil && name != "" && name != "Local"
}

func savePreferences(c echo.Context) error {
	back := guard.LocalPath(c.FormValue("back"))
	if language := c.FormValue("language"); language != "" {
		setCookie(c, languageCookie, string(i18n.Match(language)), preferenceLifetime)
		return c.Redirect(http.StatusSeeOther, back)
	}
	name := strings.TrimSpace(c.FormValue("zone"))
	if _, known := loadZone(name); !known && name != "" {
		return Redirect(c, back, views.Person, i18n.T(Context(c), "frame.zone_unknown"))
	}
	setCookie(c, zoneCookie, name, preferenceLifetime)
	return c.Redirect(http.StatusSeeOther, back)
}

// Redirect answers a form: it leads to a page, which tells once how the form went.
func Redirect(c echo.Context, to string, tone views.Tone, text string) error {
	if letters := []rune(text); len(letters) > maxFlash {
		text = string(letters[:maxFlash]) + "…"
	}
	setCookie(c, flashCookie, string(tone)+" "+text, flashLifetime)
	return c.Redirect(http.StatusSeeOther, to)
}

func takeFlash(c echo.Context) views.Flash {
	tone, text, found := strings.Cut(cookie(c, flashCookie), " ")
	if !found || Refreshing(c) {
		return views.Flash{}
	}
	setCookie(c, flashCookie, "", -time.Second)
	return views.Flash{Tone: views.Tone(tone), Text: text}
}

// Refreshing reports whether the script asks, for a page's live parts alone.
func Refreshing(c echo.Context) bool { return c.Request().Header.Get("X-Refresh") != "" }

func cookie(c echo.Context, name string) string {
	found, err := c.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.PathUnescape(found.Value) // a broken cookie is as good as none
	return value
}

func setCookie(c echo.Context, name, value string, lifetime time.Duration) {
	c.SetCookie(&http.Cookie{
		Name: name, Value: url.PathEscape(value), Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: c.Scheme() == "https", SameSite: http.SameSiteLaxMode,
	})
}
