-- Written by `python -m lagotto.store.migrations`.
CREATE TABLE lagotto_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT lagotto_version_pkc PRIMARY KEY (version_num)
);
-- Running upgrade  -> 0001
CREATE TABLE lagotto_keys (
    hash TEXT NOT NULL,
    name TEXT NOT NULL,
    rate_limit TEXT,
    monthly_credits BIGINT,
    created DOUBLE NOT NULL,
    revoked DOUBLE,
    PRIMARY KEY (hash)
);
CREATE UNIQUE INDEX lagotto_keys_by_name ON lagotto_keys (name) WHERE revoked IS NULL;
CREATE TABLE lagotto_credits (
    month TEXT NOT NULL,
    owner TEXT NOT NULL,
    project TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    credits BIGINT NOT NULL,
    PRIMARY KEY (month, owner, project, endpoint)
);
CREATE TABLE lagotto_calls (
    at DOUBLE NOT NULL,
    owner TEXT NOT NULL,
    project TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    depth TEXT,
    seconds DOUBLE NOT NULL,
    credits BIGINT NOT NULL,
    request_id TEXT NOT NULL
);
CREATE INDEX lagotto_calls_by_owner ON lagotto_calls (owner, at);
CREATE INDEX lagotto_calls_by_time ON lagotto_calls (at);
CREATE TABLE lagotto_feedback (
    id TEXT NOT NULL,
    at DOUBLE NOT NULL,
    owner TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (id)
);
CREATE INDEX lagotto_feedback_by_time ON lagotto_feedback (at);
INSERT INTO lagotto_version (version_num) VALUES ('0001') RETURNING version_num;
