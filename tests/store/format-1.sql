-- What a room of this format stored. Every later version has to open it.
BEGIN TRANSACTION;
CREATE TABLE conversations (
        thread TEXT PRIMARY KEY,
        people JSON TEXT NOT NULL,
        posts INTEGER NOT NULL,
        updated REAL NOT NULL
    );
INSERT INTO "conversations" VALUES('plan','["operator","Bob"]',1,1.79821823807876181606e+09);
CREATE TABLE errands (source TEXT PRIMARY KEY, agent TEXT NOT NULL, what TEXT NOT NULL);
CREATE TABLE facts (key TEXT PRIMARY KEY, value JSON TEXT NOT NULL);
INSERT INTO "facts" VALUES('ids','2122586822');
INSERT INTO "facts" VALUES('seats','["Ann","Bob"]');
INSERT INTO "facts" VALUES('crew','{"epoch":"6194e30cf0934dc1bcbf415fdac01fed","sessions":{},"spawned":{}}');
INSERT INTO "facts" VALUES('paused','["Bob"]');
CREATE TABLE messages (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        post TEXT NOT NULL,
        sender TEXT NOT NULL,
        "to" TEXT NOT NULL,
        channel TEXT,
        thread TEXT,
        body TEXT NOT NULL,
        status TEXT NOT NULL,
        reason TEXT,
        created REAL NOT NULL,
        attempts INTEGER NOT NULL,
        hold TEXT,
        priority INTEGER NOT NULL,
        alone INTEGER NOT NULL,
        quiet INTEGER NOT NULL,
        unverified INTEGER NOT NULL,
        original TEXT,
        deadline REAL,
        reply_to TEXT,
        chain TEXT,
        hops INTEGER NOT NULL,
        meta JSON TEXT NOT NULL
    );
INSERT INTO "messages" VALUES(1,'d5d6jgd','pd5d6jgd','operator','Bob',NULL,'plan','still waiting','held','Bob''s traffic is paused',1.79821823807876181606e+09,0,'pause',0,0,0,0,NULL,NULL,NULL,NULL,0,'{}');
INSERT INTO "messages" VALUES(2,'ux2x3gi','pux2x3gi','operator','Ann',NULL,NULL,'!do control-room ask Bash - < answer.json > answer.tmp; mv answer.tmp answer','delivered',NULL,1.79821823808665537834e+09,1,NULL,0,0,0,0,NULL,NULL,NULL,NULL,0,'{}');
INSERT INTO "messages" VALUES(3,'jsprjgp','pjsprjgp','Ann','Bob','general',NULL,'Done. ✓','held','Bob''s traffic is paused',1.79821823869113183022e+09,0,'pause',0,0,0,0,NULL,NULL,NULL,'pjsprjgp',1,'{}');
CREATE TABLE requests (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        agent TEXT NOT NULL,
        tool TEXT NOT NULL,
        input JSON TEXT NOT NULL,
        created REAL NOT NULL,
        cwd TEXT NOT NULL,
        subagent TEXT,
        why TEXT,
        note TEXT,
        partial INTEGER NOT NULL,
        decision JSON TEXT,
        decided REAL
    );
INSERT INTO "requests" VALUES(1,'hr99axt','Ann','Bash','{"command":"make"}',1.79821823848499464989e+09,'/home/user/shop',NULL,NULL,NULL,0,'{"behavior":"allow","by":"operator","surface":"cli","input":null,"message":null,"rule":null}',1.79821823862359738352e+09);
CREATE TABLE sources (key TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO "sources" VALUES('outbox:Ann:b''.claimed-1798218238689116787-a''');
CREATE TABLE threads (
        key TEXT PRIMARY KEY,
        channel TEXT NOT NULL,
        name TEXT NOT NULL,
        mode TEXT NOT NULL,
        status TEXT NOT NULL,
        started_at TEXT NOT NULL,
        turn_count INTEGER NOT NULL,
        last_turn_at TEXT,
        session TEXT,
        usage JSON TEXT NOT NULL
    );
INSERT INTO "threads" VALUES('Ann','Ann','Ann','single-threaded','ok','2026-12-25T17:03:58.323+00:00',1,'2026-12-25T17:03:58.638+00:00',NULL,'{"input_tokens":null,"output_tokens":null,"total_cost_usd":null}');
CREATE TABLE turns (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        agent TEXT NOT NULL,
        status TEXT NOT NULL,
        input TEXT NOT NULL,
        output TEXT NOT NULL,
        messages JSON TEXT NOT NULL,
        started REAL NOT NULL,
        ended REAL,
        channel TEXT,
        mode TEXT NOT NULL,
        session TEXT,
        usage JSON TEXT
    );
INSERT INTO "turns" VALUES(1,'737cd265c9a246ed89e5401d9ac8ffd1','Ann','ok','Relay message from operator [ux2x3gi]: !do control-room ask Bash - < answer.json > answer.tmp; mv answer.tmp answer','','["ux2x3gi"]',1.79821823832372808455e+09,1.79821823863804411891e+09,NULL,'single-threaded',NULL,NULL);
CREATE TABLE waits (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE INDEX messages_by_channel ON messages (channel, seq);
CREATE INDEX messages_by_thread ON messages (thread, seq) WHERE thread IS NOT NULL;
CREATE INDEX messages_waiting ON messages (seq)
        WHERE status IN ('queued', 'held', 'delivering');
CREATE INDEX conversations_by_time ON conversations (updated);
CREATE INDEX requests_open ON requests (seq) WHERE decision IS NULL;
CREATE INDEX turns_by_agent ON turns (agent, seq);
CREATE INDEX turns_unfinished ON turns (seq) WHERE status IN ('working', 'cut off');
COMMIT;
PRAGMA user_version = 1;
