-- A user has a password, or else the issuer and subject of a single sign-on provider.
CREATE TABLE users (
    name          text COLLATE "C" PRIMARY KEY,
    role          text NOT NULL,
    disabled      boolean NOT NULL,
    password_hash text NOT NULL,
    issuer        text NOT NULL,
    subject       text NOT NULL,
    created_at    bigint NOT NULL,
    signed_in_at  bigint NOT NULL
);
CREATE UNIQUE INDEX users_by_subject ON users (issuer, subject) WHERE issuer <> '';

-- Sessions, one-time links and remembered browsers, each under the hash of its secret.
CREATE TABLE passes (
    hash       text COLLATE "C" PRIMARY KEY,
    kind       text NOT NULL,
    user_name  text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    address    text NOT NULL,
    agent      text NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE INDEX passes_by_user ON passes (user_name, kind, created_at);

CREATE TABLE tokens (
    name       text COLLATE "C" PRIMARY KEY,
    hash       text NOT NULL UNIQUE,
    role       text NOT NULL,
    ending     text NOT NULL,
    created_by text NOT NULL,
    created_at bigint NOT NULL
);

-- Password guesses, counted until a window ends.
CREATE TABLE guesses (
    hash       text COLLATE "C" PRIMARY KEY,
    guesses    bigint NOT NULL,
    expires_at bigint NOT NULL
);
