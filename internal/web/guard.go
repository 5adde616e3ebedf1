package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// With Trusted Types and no policy, the browser refuses every way to parse a string as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

type connKey struct{}

// Link returns the link that logs in to the page at address.
func Link(address, key string) string {
	scheme := "https"
	if host, _, _ := net.SplitHostPort(address); host == "localhost" || net.ParseIP(host).IsLoopback() {
		scheme = "http"
	}
	return scheme + "://" + address + "/?key=" + key
}

// guard is the one check that every request passes, but those of the probes.
func guard(c Config, next http.Handler) http.HandlerFunc {
	// Ports share their cookies, so each cluster has a name of its own.
	digest := sha256.Sum256([]byte(c.Key))
	cookieName := fmt.Sprintf("brasa-%x", digest[:4])
	isKey := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(c.Key)) == 1 }
	admitted := func(r *http.Request) bool {
		if cookie, err := r.Cookie(cookieName); err == nil && isKey(cookie.Value) {
			return true
		}
		_, password, ok := r.BasicAuth()
		if !ok {
			password, ok = strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		}
		return ok && (isKey(password) || c.Admits != nil && c.Admits(password))
	}

	return func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
			"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		from := r.Context().Value(connKey{}).(*conn)
		switch key := r.URL.Query().Get("key"); {
		case !from.private:
			http.Error(w, "Beyond loopback this page needs https.", http.StatusForbidden)
		case !knownHost(r.Host, c.Names):
			http.Error(w, "This server is not known by that name. Use its address, or localhost.", http.StatusForbidden)
		case foreign(r):
			http.Error(w, "Other sites may not use this page.", http.StatusForbidden)
		case r.URL.Path == "/" && isKey(key):
			_, secure := from.Conn.(*tls.Conn)
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: key, Path: "/", HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode})
			http.Redirect(w, r, "/", http.StatusSeeOther)
		case !admitted(r):
			w.Header().Set("WWW-Authenticate", `Bearer realm="brasa"`)
			http.Error(w, "Log in with the link that `brasa ui` or the program prints.", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

// knownHost is false for a name that some other site may have pointed at this machine.
func knownHost(host string, names []string) bool {
	name := (&url.URL{Host: strings.ToLower(host)}).Hostname()
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || name != "" && slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
}

// foreign reports whether another site made the request. A link to the page itself may be anywhere.
func foreign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host {
		return true
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && (r.URL.Path != "/" || r.Header.Get("Sec-Fetch-Mode") != "navigate")
}
