package oidc_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/adapters/oidc"
	"unstuck/adapters/oidc/oidctest"
	"unstuck/reconcile"
	"unstuck/reconcile/access"
)

const callback = "http://127.0.0.1/login/oidc/callback"

func begin(t *testing.T, provider *oidc.Provider) (secret string, reply url.Values) {
	t.Helper()
	target, secret, err := provider.Begin(t.Context(), callback)
	require.NoError(t, err)
	require.Contains(t, target, "code_challenge_method=S256")
	return secret, oidctest.Authorize(t, target).Query()
}

func signIn(t *testing.T, config oidc.Config) (access.Identity, error) {
	t.Helper()
	provider, err := oidc.New(config)
	require.NoError(t, err)
	secret, reply := begin(t, provider)
	return provider.Finish(t.Context(), callback, secret, reply)
}

func TestGroupsMapToTheHighestRole(t *testing.T) {
	mock, config := oidctest.Start(t)
	for groups, want := range map[string]reconcile.Role{
		"support": reconcile.Operator, "owners,support,other": reconcile.Admin, "other": "", "Support": "", "admin": "",
	} {
		mock.QueueUser(&mockoidc.MockUser{Subject: "42", Email: "kim@example.com", Groups: strings.Split(groups, ",")})
		identity, err := signIn(t, config)
		require.NoError(t, err)
		assert.Equal(t, access.Identity{Issuer: mock.Issuer(), Subject: "42", Name: "kim@example.com", Role: want}, identity, groups)
	}
}

// A shaped user has its own claims in the ID token and at UserInfo.
type shaped struct{ token, info string }

func (shaped) ID() string { return "42" }

func (s shaped) Userinfo([]string) ([]byte, error) { return []byte(s.info), nil }

func (s shaped) Claims(_ []string, base *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	encoded, err := json.Marshal(base)
	if err != nil {
		return nil, err
	}
	claims := jwt.MapClaims{}
	if err := json.Unmarshal(encoded, &claims); err != nil {
		return nil, err
	}
	return claims, json.Unmarshal([]byte(s.token), &claims)
}

func TestGroupsAreFoundWhereProvidersPutThem(t *testing.T) {
	mock, config := oidctest.Start(t)
	for claim, user := range map[string]shaped{
		"realm_access.roles":         {token: `{"realm_access": {"roles": ["support"]}}`},
		"https://example.com/groups": {token: `{"https://example.com/groups": ["support"]}`},
		"team":                       {token: `{"team": "support"}`},
		"groups":                     {token: `{}`, info: `{"sub": "42", "groups": ["support"]}`},
	} {
		mock.QueueUser(user)
		config.GroupsClaim = claim
		identity, err := signIn(t, config)
		require.NoError(t, err, claim)
		assert.Equal(t, reconcile.Operator, identity.Role, claim)
	}
}

func TestTokensForSomeoneElseAreRefused(t *testing.T) {
	mock, config := oidctest.Start(t)
	for want, user := range map[string]shaped{
		"audience":        {token: `{"aud": "another-client", "groups": ["owners"]}`},
		"different":       {token: `{"iss": "https://other.example.com", "groups": ["owners"]}`},
		"expired":         {token: `{"exp": 1000, "groups": ["owners"]}`},
		"another sign-in": {token: `{"nonce": "old", "groups": ["owners"]}`},
		"another subject": {token: `{}`, info: `{"sub": "43", "groups": ["owners"]}`},
	} {
		mock.QueueUser(user)
		_, err := signIn(t, config)
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyTheBrowserThatBeganCanFinish(t *testing.T) {
	_, config := oidctest.Start(t)
	provider, err := oidc.New(config)
	require.NoError(t, err)
	secret, reply := begin(t, provider)
	other, _ := begin(t, provider)
	for _, wrong := range []string{"", "..", other} {
		_, err = provider.Finish(t.Context(), callback, wrong, reply)
		assert.ErrorContains(t, err, "did not begin")
	}
	wrongVerifier := secret[:strings.LastIndex(secret, ".")] + other[strings.LastIndex(other, "."):]
	_, err = provider.Finish(t.Context(), callback, wrongVerifier, reply)
	require.ErrorContains(t, err, "would not redeem")
	assert.NotContains(t, err.Error(), reply.Get("code"))
}

func TestAProviderThatIsDownIsTriedAgain(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	_, config := oidctest.Start(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if down.Load() {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			next.ServeHTTP(w, r)
		})
	})
	provider, err := oidc.New(config)
	require.NoError(t, err)
	_, _, err = provider.Begin(t.Context(), callback)
	require.ErrorContains(t, err, "discovery")
	down.Store(false)
	secret, reply := begin(t, provider)
	_, err = provider.Finish(t.Context(), callback, secret, reply)
	require.NoError(t, err)
}

func TestWrongSettingsAreNamed(t *testing.T) {
	const good = "issuer = 'https://login.example.com'\nclient_id = 'unstuck'\nclient_secret = 'shh'\nroles = { support = 'operator' }"
	check := func(text string) error {
		var config oidc.Config
		require.NoError(t, toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&config))
		return config.Check()
	}
	require.NoError(t, check(good))
	for _, c := range [][3]string{
		{"https:", "http:", "oidc.issuer"},
		{".com", ".com/.well-known/openid-configuration", "leave off"},
		{"'unstuck'", "''", "oidc.client_id"},
		{"support = 'operator'", "", "oidc.roles is empty"},
		{"operator", "shop", `"support"`},
	} {
		assert.ErrorContains(t, check(strings.Replace(good, c[0], c[1], 1)), c[2])
	}
}
