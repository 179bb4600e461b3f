-- One row: the open incidents, the latest alerts and how far each channel has got with them.
CREATE TABLE alert_board (
    version INTEGER NOT NULL,
    board   TEXT NOT NULL
) STRICT;
INSERT INTO alert_board (version, board) VALUES (0, '{}');
