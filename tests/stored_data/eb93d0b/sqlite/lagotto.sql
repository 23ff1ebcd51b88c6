BEGIN TRANSACTION;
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
INSERT INTO "lagotto_calls" VALUES(1.79908248658275794979e+09,'3b30cffaec73b0af','','search','basic',0.749,1,'6f2fc192-da15-4710-89b8-30f095e5dffd');
INSERT INTO "lagotto_calls" VALUES(1.79908248659112095834e+09,'5cd5e9aa3f8e2ce8','','search','basic',0.001,1,'139ec27a-1618-4dd2-a02e-094653205900');
INSERT INTO "lagotto_calls" VALUES(1.79908248800791072848e+09,'d2a97a733634df3a','','search','advanced',0.007,2,'343ede3c-a775-4916-bd2e-c07f6c9e4d19');
INSERT INTO "lagotto_calls" VALUES(1799082488.01555,'d2a97a733634df3a','','extract','basic',0.002,1,'099213ca-2da5-4d1b-b2db-3b4873b477be');
INSERT INTO "lagotto_calls" VALUES(1.79908249186169934275e+09,'d2a97a733634df3a','mini','research','mini',2.103,6,'07bbb554-d284-4528-a5f0-ef794bb9edb3');
INSERT INTO "lagotto_calls" VALUES(1.79908249214885139466e+09,'d2a97a733634df3a','pro','research','pro',0.062,15,'627218a8-174a-48b5-9a28-621c6c31fcd5');
INSERT INTO "lagotto_calls" VALUES(1.79908249242680430418e+09,'d2a97a733634df3a','cut-short','research','mini',0.052,6,'84447cdf-fe9c-4610-bb3b-ab779f2531a0');
INSERT INTO "lagotto_calls" VALUES(1.79908249267713451387e+09,'d2a97a733634df3a','digest','research','mini',0.061,4,'3eaaa5b2-5c09-416d-ba9b-e21d74b5043f');
INSERT INTO "lagotto_calls" VALUES(1.79908249299353718755e+09,'d2a97a733634df3a','object','research','mini',0.028,6,'d6a3d414-ff58-4161-aa65-f4f8f181e8f0');
INSERT INTO "lagotto_calls" VALUES(1.79908249315568232536e+09,'d2a97a733634df3a','misfit','research','mini',0.038,6,'c6c0390e-751a-4de3-9334-9642c48b670b');
INSERT INTO "lagotto_calls" VALUES(1.79908249423176288608e+09,'d2a97a733634df3a','after-6','research','mini',0.115,6,'2aa4e470-ba89-4a1e-9311-936ec3c196d3');
CREATE TABLE lagotto_credits (
    month TEXT NOT NULL,
    owner TEXT NOT NULL,
    project TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    credits BIGINT NOT NULL,
    PRIMARY KEY (month, owner, project, endpoint)
);
INSERT INTO "lagotto_credits" VALUES('2027-01','3b30cffaec73b0af','','search',1);
INSERT INTO "lagotto_credits" VALUES('2027-01','5cd5e9aa3f8e2ce8','','search',1);
INSERT INTO "lagotto_credits" VALUES('2027-01','d2a97a733634df3a','','extract',1);
INSERT INTO "lagotto_credits" VALUES('2027-01','d2a97a733634df3a','','search',2);
INSERT INTO "lagotto_credits" VALUES('2027-01','d2a97a733634df3a','cut-short','research',6);
INSERT INTO "lagotto_credits" VALUES('2027-01','d2a97a733634df3a','digest','research',4);
INSERT INTO "lagotto_credits" VALUES('2027-01','d2a97a733634df3a','mini','research',6);
INSERT INTO "lagotto_credits" VALUES('2027-01','d2a97a733634df3a','pro','research',15);
INSERT INTO "lagotto_credits" VALUES('2027-01','d2a97a733634df3a','misfit','research',6);
INSERT INTO "lagotto_credits" VALUES('2027-01','d2a97a733634df3a','object','research',6);
INSERT INTO "lagotto_credits" VALUES('2027-01','d2a97a733634df3a','after-6','research',6);
CREATE TABLE lagotto_feedback (
    id TEXT NOT NULL,
    at DOUBLE NOT NULL,
    owner TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (id)
);
INSERT INTO "lagotto_feedback" VALUES('c04b9149-7cd1-4f67-ae85-a75cae221ee6',1.79908248803258228295e+09,'d2a97a733634df3a','{"request_id": "343ede3c-a775-4916-bd2e-c07f6c9e4d19", "comment": "Tr\u00e8s bien; 100% ''good''"}');
CREATE TABLE lagotto_keys (
    hash TEXT NOT NULL,
    name TEXT NOT NULL,
    rate_limit TEXT,
    monthly_credits BIGINT,
    created DOUBLE NOT NULL,
    revoked DOUBLE,
    PRIMARY KEY (hash)
);
INSERT INTO "lagotto_keys" VALUES('d2a97a733634df3a12d21d035608cf1c20b4f8d37dbebb06c88ad3c39699c639','ann','100000/minute',5000,1.79908247569621443755e+09,NULL);
INSERT INTO "lagotto_keys" VALUES('3b30cffaec73b0afbf91969142ff89ce502a48869c48a181d5d181944e8d35b7','revoked',NULL,NULL,1.79908247729033899308e+09,1.79908248772622919088e+09);
INSERT INTO "lagotto_keys" VALUES('5cd5e9aa3f8e2ce8d4986e99ba69c7b387035874ffe7102dfdcb431915463d2f','spent',NULL,1,1.79908247862912559506e+09,NULL);
INSERT INTO "lagotto_keys" VALUES('cf3b671ecd7da794319410cffa417404592acef3b7ea9aa3ac07d06655eb1c4d','slow','2/day',NULL,1.79908248023624658582e+09,NULL);
CREATE TABLE lagotto_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT lagotto_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "lagotto_version" VALUES('0001');
CREATE UNIQUE INDEX lagotto_keys_by_name ON lagotto_keys (name) WHERE revoked IS NULL;
CREATE INDEX lagotto_calls_by_owner ON lagotto_calls (owner, at);
CREATE INDEX lagotto_calls_by_time ON lagotto_calls (at);
CREATE INDEX lagotto_feedback_by_time ON lagotto_feedback (at);
COMMIT;
