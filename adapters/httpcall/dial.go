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

	"golang.org/x/net/idna"
	socks "golang.org/x/net/proxy"
)

var errProxy = errors.New("the proxy made no tunnel")

// A dialer makes connections.
type dialer struct {
	proxyFor func(*http.Request) (*url.URL, error)
	// roots is nil for the system's certificates.
	roots *x509.CertPool
}

// hostOf spells a host as DNS and certificates do. The rules for that refuse an IPv6 address or an
// underscore, which need no other spelling.
func hostOf(u *url.URL) string {
	if host, err := idna.Lookup.ToASCII(u.Hostname()); err == nil {
		return host
	}
	return u.Hostname()
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

func addressOf(u *url.URL) string {
	return net.JoinHostPort(hostOf(u), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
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
	if err != nil || proxy != nil && defaultPorts[proxy.Scheme] == "" {
		return nil, errProxy
	}
	socket, err := dialSocket(ctx, cmp.Or(proxy, target))
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	stream, err := d.handshake(socket, proxy, target)
	if intact := stop(); !intact || err != nil {
		_ = socket.Close()
		return nil, cmp.Or(err, ctx.Err())
	}
	return newConnection(socket, stream), nil
}

func dialSocket(ctx context.Context, u *url.URL) (*net.TCPConn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addressOf(u))
	if err != nil {
		return nil, err
	}
	return socket.(*net.TCPConn), nil
}

// handshake sets TLS up with target, through proxy unless that is nil.
func (d dialer) handshake(socket *net.TCPConn, proxy, target *url.URL) (stream net.Conn, err error) {
	stream = socket
	if proxy != nil {
		if stream, err = d.tunnel(socket, proxy, addressOf(target)); err != nil {
			return nil, errProxy
		}
	}
	return d.secure(stream, target)
}

func (d dialer) secure(stream net.Conn, peer *url.URL) (net.Conn, error) {
	secured := tls.Client(stream, &tls.Config{ServerName: hostOf(peer), RootCAs: d.roots})
	return secured, secured.Handshake()
}

// tunnel has the proxy at the other end of socket pass the stream on to address.
func (d dialer) tunnel(socket *net.TCPConn, proxy *url.URL, address string) (stream net.Conn, err error) {
	switch proxy.Scheme {
	case "http":
		stream = socket
	case "https":
		if stream, err = d.secure(socket, proxy); err != nil {
			return nil, err
		}
	default:
		through, err := socks.FromURL(proxy, dialed{socket})
		if err != nil {
			return nil, err
		}
		return through.Dial("tcp", address)
	}
	req := http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := proxy.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if res, err := newConnection(socket, stream).ask(&req); err != nil || res.StatusCode/100 != 2 { //nolint:bodyclose // what follows is the tunnel
		return nil, errProxy
	}
	return stream, nil
}

// dialed hands the SOCKS client the socket that is open already.
type dialed struct{ socket net.Conn }

func (d dialed) Dial(_, _ string) (net.Conn, error) { return d.socket, nil }
