package webtest

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"

	"unstuck/reconcile"
	"unstuck/reconcile/access"
	"unstuck/web/guard"
)

// A Walk is a server whose guards are to be checked. It must have no public URL, and nothing may
// work on its database in the background.
type Walk struct {
	Routes *guard.Routes
	Access *access.Service
	// Contents writes out all that is stored. See storetest.Contents.
	Contents func() string
	// Public lists every route that is meant to be open, like "GET /healthz".
	Public []string
	// Addresses gives a route's path, such as "/bulk/:id", an address that leads to something.
	// Any other route is called with made-up parameters.
	Addresses map[string]string
}

// A visitor is a caller, with what it can prove.
type visitor struct {
	*Caller
	name string
	door guard.Door
	role reconcile.Role
}

var pathParameter = regexp.MustCompile(`:\w+|\*`)

// Run calls every route as nobody, with wrong secrets, and as a user and a token of every role.
// Those whom the route's rule does not admit must be turned away. No GET may change anything, no
// post from another site may get through, and no page may have inline code. Posts are empty forms.
func (w Walk) Run(t *testing.T) {
	t.Helper()
	visitors := w.visitors(t)
	var public []string
	for _, route := range w.Routes.List() {
		name := route.Method + " " + route.Path
		if route.Door == guard.DoorPublic {
			public = append(public, name)
		}
		address, known := w.Addresses[route.Path]
		if !known {
			address = pathParameter.ReplaceAllString(route.Path, "x")
		}
		before := w.Contents()
		for _, v := range visitors {
			if route.Method == http.MethodGet {
				checkReply(t, name+" as "+v.name, route, v, v.Get(address))
			} else {
				checkCrossOrigin(t, name+" as "+v.name, v, address)
			}
		}
		assert.Equal(t, before, w.Contents(), "%s changed something, as a GET or as a post from another site", name)
		if route.Method == http.MethodPost {
			w.post(t, name, route, visitors, address)
		}
	}
	assert.ElementsMatch(t, w.Public, public, "the routes that are open to anyone")
}

func (w Walk) visitors(t *testing.T) []visitor {
	t.Helper()
	forger := Stranger(t, w.Routes)
	forger.Cookies[guard.SessionCookie] = "MADEUP"
	forger.Header.Set("Authorization", "Bearer unstuck_MADEUP")
	visitors := []visitor{{Caller: Stranger(t, w.Routes), name: "nobody"}, {Caller: forger, name: "a forger"}}
	for _, role := range access.UserRoles {
		name := "walking-" + string(role)
		visitors = append(visitors, visitor{SignedIn(t, w.Routes, w.Access, name, role), name, guard.DoorConsole, role})
	}
	for _, role := range reconcile.Roles {
		visitors = append(visitors, visitor{Bearer(t, w.Routes, w.Access, role), "the token of " + string(role), guard.DoorAPI, role})
	}
	return visitors
}

func (w Walk) post(t *testing.T, name string, route guard.Route, visitors []visitor, address string) {
	t.Helper()
	for _, v := range visitors {
		reply := v.Post(address, nil)
		if v.door == guard.DoorConsole && v.Cookies[guard.SessionCookie] == "" {
			v.signIn(w.Access, v.name) // the route signed it out
			continue
		}
		checkReply(t, name+" as "+v.name, route, v, reply)
	}
}

func checkCrossOrigin(t *testing.T, what string, v visitor, address string) {
	t.Helper()
	for _, header := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://elsewhere.example"}} {
		request := httptest.NewRequest(http.MethodPost, address, nil)
		request.Header.Set(header[0], header[1])
		assert.Equal(t, http.StatusForbidden, v.Do(request).Code, "%s with %v", what, header)
	}
}

func checkReply(t *testing.T, what string, route guard.Route, v visitor, reply Reply) {
	t.Helper()
	sentToLogin := reply.Code == http.StatusSeeOther && strings.HasPrefix(reply.Location(), guard.LoginPath)
	switch {
	case route.Door == guard.DoorPublic:
	case route.Door == guard.DoorConsole && v.door != route.Door:
		assert.True(t, sentToLogin, "%s got %d", what, reply.Code)
	case v.door != route.Door:
		assert.Equal(t, http.StatusUnauthorized, reply.Code, what)
	case !route.Admits(v.role):
		assert.Equal(t, http.StatusForbidden, reply.Code, what)
	default:
		assert.False(t, sentToLogin || reply.Code == http.StatusUnauthorized, "%s was not let in", what)
	}
	assert.NotEqual(t, http.StatusInternalServerError, reply.Code, what)
	kind := reply.Header().Get("Content-Type")
	if route.Door == guard.DoorAPI && reply.Code >= http.StatusBadRequest {
		assert.Equal(t, "application/problem+json", kind, what)
	}
	if strings.HasPrefix(kind, "text/html") {
		policy := reply.Header().Get("Content-Security-Policy")
		assert.True(t, strings.HasPrefix(policy, "default-src 'none'") && !strings.Contains(policy, "unsafe"), "%s has the policy %q", what, policy)
		assert.Zero(t, inlineCode(reply.Page()), "%s has inline code, which the policy blocks", what)
	}
}

func inlineCode(page *goquery.Document) int {
	found := page.Find("script:not([src]), style, [style]").Length()
	for _, node := range page.Find("*").Nodes {
		for _, attribute := range node.Attr {
			if strings.HasPrefix(attribute.Key, "on") {
				found++
			}
		}
	}
	return found
}
