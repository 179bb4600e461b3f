package httpcall

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"net/url"
)

var errProxy = errors.New("the proxy made no tunnel")

// A dialer makes connections.
type dialer struct {
	proxyFor func(*http.Request) (*url.URL, error)
	// roots is nil for the system's certificates.
	roots *x509.CertPool
}

func addressOf(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

// dial connects to an origin. Only https goes through a proxy, which then cannot repeat a request.
func (d dialer) dial(ctx context.Context, to origin) (*connection, error) {
	target := &url.URL{Scheme: to.scheme, Host: to.host}
	if to.scheme == "http" {
		socket, err := dialSocket(ctx, target)
		if err != nil {
			return nil, err
		}
		return newConnection(socket, socket), nil
	}
	proxy, err := d.proxyFor(&http.Request{URL: target})
	if err != nil || proxy != nil && proxy.Scheme != "http" {
		return nil, errProxy
	}
	socket, err := dialSocket(ctx, cmp.Or(proxy, target))
	if err != nil {
		return nil, err
	}
	if proxy != nil {
		err = tunnel(ctx, socket, proxy, target)
	}
	secure := tls.Client(socket, &tls.Config{ServerName: target.Hostname(), RootCAs: d.roots})
	if err == nil {
		err = secure.HandshakeContext(ctx)
	}
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return newConnection(socket, secure), nil
}

func dialSocket(ctx context.Context, u *url.URL) (*net.TCPConn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addressOf(u))
	if err != nil {
		return nil, err
	}
	return socket.(*net.TCPConn), nil
}

func tunnel(ctx context.Context, socket *net.TCPConn, proxy, target *url.URL) error {
	address := addressOf(target)
	req := http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := proxy.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	plain := newConnection(socket, socket)
	defer context.AfterFunc(ctx, plain.close)()
	if res, err := plain.ask(&req); err != nil || res.StatusCode/100 != 2 { //nolint:bodyclose // what follows is the tunnel
		return errProxy
	}
	return nil
}
